#pragma once

// Moving ids and entries among the ranks.

#include <span>
#include <vector>

#include "base/bucket.hpp"
#include "comm/collectives.hpp"
#include "device/matrix.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// Gives every rank one side's ids of all, and renumbers its entries to match.
void share_ids(Communicator& ranks, Interactions& data, Axis axis);

/// How often row_of(i) gives each row, over [0, elements) on all ranks.
template <class RowOf>
Array<Offset> count_over_ranks(Communicator& ranks, Offset elements, Index rows, const RowOf& row_of) {
  const Buckets buckets(elements, rows, row_of);
  Array<Offset> counts(rows);
  std::adjacent_difference(buckets.offsets().begin() + 1, buckets.offsets().end(), counts.begin());
  ranks.all_reduce(counts);
  return counts;
}

/// Sends each element to rank owner_of(element), and returns those that come here.
template <class T, class OwnerOf>
Array<T> send_to_owners(Communicator& ranks, Array<T> elements, const OwnerOf& owner_of) {
  if (ranks.size() == 1) return elements;
  Buckets owners(std::ssize(elements), ranks.size(), [&](Offset i) { return owner_of(elements[i]); });
  Array<T> grouped(elements.size());
  owners.fill([&](Offset i, Offset place) { grouped[place] = elements[i]; });
  elements = Array<T>();
  return exchange(ranks, std::move(grouped), owners.offsets());
}

/// Sends users [cuts[r], cuts[r + 1]) to rank r, with their entries, and their times if all have one.
/// The ranks must have the same items, and cut at the same ids, as those of id_runs.hpp do.
void send_users(Communicator& ranks, Interactions& data, std::span<const Index> cuts);
/// Moves users between the ranks' runs, until those have as nearly the same number of entries as they can.
void even_out_entries(Communicator& ranks, Interactions& data);

}  // namespace halfstep
