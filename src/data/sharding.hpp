#pragma once

// Who owns what, and moving entries there.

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

/// Places [first, first + size) of every rank's block, which are solved and all-gathered together.
struct Chunk {
  Index first;
  Index size;
  /// How many of them hold rows on this rank.
  Index own;
};

/// Where a side's rows live while training. Rows are dealt to the ranks longest first, back and forth, which
/// gives each the same number of rows, as an all-gather needs, and nearly the same mix of lengths.
/// Rank r has `block` slots from r * block on.
/// The replicated table holds them chunk by chunk, and rank by rank within a chunk.
struct Layout {
  Layout(std::span<const Offset> counts, int rank, int ranks);

  [[nodiscard]] Index own_count() const { return static_cast<Index>(own_rows.size()); }

  /// For each row, its row in the replicated table.
  [[nodiscard]] std::vector<Index> table_rows() const;

  Index block;
  Index slots;
  Index first_slot;
  std::vector<Index> slot_of;
  /// This rank's rows in the order of their slots, and so of falling length.
  std::vector<Index> own_rows;
  /// In the order of solving: the many short rows first, so that little is left to send after the long ones.
  std::vector<Chunk> chunks;
};

}  // namespace halfstep
