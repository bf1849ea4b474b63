#pragma once

// Moving ids and entries among the ranks.

#include <span>
#include <vector>

#include "base/bucket.hpp"
#include "comm/collectives.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// Gives every rank the ids of all, and renumbers its entries to match.
void share_ids(Communicator& ranks, Interactions& data);

/// How often row_of(i) gives each row, over [0, elements) on all ranks.
template <class RowOf>
Array<Offset> count_over_ranks(Communicator& ranks, Offset elements, Index rows, const RowOf& row_of) {
  const Buckets buckets(elements, rows, row_of);
  Array<Offset> counts(rows);
  std::adjacent_difference(buckets.offsets().begin() + 1, buckets.offsets().end(), counts.begin());
  ranks.all_reduce(counts);
  return counts;
}

/// Sends each entry to rank owner_of(entry), and returns those that come here.
template <class OwnerOf>
Array<Entry> send_to_owners(Communicator& ranks, Array<Entry> entries, const OwnerOf& owner_of) {
  if (ranks.size() == 1) return entries;
  Buckets owners(std::ssize(entries), ranks.size(), [&](Offset i) { return owner_of(entries[i]); });
  Array<Entry> grouped(entries.size());
  owners.fill([&](Offset i, Offset place) { grouped[place] = entries[i]; });
  entries = Array<Entry>();
  return exchange(ranks, std::move(grouped), owners.offsets());
}

/// Leaves rank r with the entries of users [cuts[r], cuts[r + 1]),
/// about equally many on each. Returns the cuts.
std::vector<Index> send_to_runs_of_users(Communicator& ranks, Interactions& data);

}  // namespace halfstep
