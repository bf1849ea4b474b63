#pragma once

#include <vector>

#include "halfstep/context.hpp"
#include "halfstep/interactions.hpp"
#include "halfstep/matrix.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

/// A job's interactions in canonical form: one entry a pair, in order of user and item.
/// Each rank holds a run of the users, with their entries, and all the items.
struct Ratings {
  Ids users;
  Ids items;
  /// The number of entries of each of these users, and of every item over all ranks.
  Array<Offset> user_counts;
  Array<Offset> item_counts;
  DataSummary summary;

  /// The row of this rank's first user among those of all ranks.
  Index first_user = 0;
  /// This rank's users by all items.
  HostSparse<float> own;

  [[nodiscard]] Index own_users() const { return static_cast<Index>(own.rows); }
};

struct MergeRules {
  Duplicates duplicates = Duplicates::kMean;
  /// Drops pairs whose merged value is 0, and then ids that have no pair left.
  bool drop_zeros = false;
};

/// Throws InputError for an entry outside the ids, or with a value that cannot be trained on.
void check_entries(const Interactions& data);

enum class Times : std::uint8_t { kDrop, kKeep };

/// Checks the entries, and leaves each rank with all the items, and with a run of the users and their
/// entries. Every rank calls it, with any part of the data.
void deal_users(Communicator& ranks, Interactions& data, Times times = Times::kDrop);
/// The same, where a user who is in a rank's `run` goes to that rank.
void deal_users_like(Communicator& ranks, Interactions& data, const Ids& run);

/// Every rank calls it, after deal_users().
Ratings merge_ratings(Backend& backend, Communicator& ranks, Interactions data, const MergeRules& rules);
inline Ratings merge_ratings(Context& context, Interactions data, const MergeRules& rules) {
  return merge_ratings(context.backend(), context.communicator(), std::move(data), rules);
}

}  // namespace halfstep
