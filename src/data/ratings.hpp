#pragma once

#include <vector>

#include "halfstep/context.hpp"
#include "halfstep/interactions.hpp"
#include "halfstep/matrix.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

/// A job's interactions in canonical form: one entry a pair, in order of user and item, under ids that
/// all ranks share. Each rank holds the entries of a run of users.
struct Ratings {
  Ids users;
  Ids items;
  /// The number of entries of every user and item, over all ranks.
  Array<Offset> user_counts;
  Array<Offset> item_counts;
  DataSummary summary;

  /// This rank's users, from `first_user` on, by all items.
  Index first_user = 0;
  HostSparse<float> own;

  [[nodiscard]] Index own_users() const { return static_cast<Index>(own.rows); }
};

struct MergeRules {
  Duplicates duplicates = Duplicates::kMean;
  /// Drops pairs whose merged value is 0, and then ids that have no pair left.
  bool drop_zeros = false;
};

/// Checks the entries, and gives every rank the ids of all. Every rank calls it, with any part of the data.
void agree_on_ids(Communicator& ranks, Interactions& data);

/// Every rank calls it, after agree_on_ids().
Ratings merge_ratings(Context& context, Communicator& ranks, Interactions data, const MergeRules& rules);
inline Ratings merge_ratings(Context& context, Interactions data, const MergeRules& rules) {
  return merge_ratings(context, context.communicator(), std::move(data), rules);
}

}  // namespace halfstep
