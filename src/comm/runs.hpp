#pragma once

// Rows that are spread over the ranks in runs, rank 0's first.

#include <algorithm>
#include <span>
#include <vector>

#include "comm/collectives.hpp"

namespace halfstep {

/// Rank r's run is [cuts[r], cuts[r + 1]). Every rank calls it, with the size of its own.
template <class Count>
std::vector<Count> cuts_of_runs(Communicator& ranks, Count own) {
  std::vector<Count> cuts = gather_values(ranks, own);
  cuts.insert(cuts.begin(), 0);
  std::partial_sum(cuts.begin(), cuts.end(), cuts.begin());
  return cuts;
}

/// The rank whose run has the row.
inline int run_of(std::span<const Index> cuts, Index row) {
  // Entries come in no order, so the branches of std::upper_bound would be mispredicted half the time.
  std::size_t run = 0;
  for (std::size_t left = cuts.size(); left > 1; left -= left / 2)
    run += cuts[run + left / 2] <= row ? left / 2 : 0;
  return static_cast<int>(run);
}

/// Where each sender's elements start in what exchange() returns for these offsets, and last where all end.
/// They are therefore the offsets for a reply. Every rank calls it.
inline std::vector<Offset> arrival_offsets(Communicator& ranks, std::span<const Offset> offsets) {
  Array<Offset> sizes(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) sizes[rank] = offsets[rank + 1] - offsets[rank];
  std::vector<Offset> starts(offsets.size());
  std::iota(starts.begin(), starts.end(), 0);
  sizes = exchange(ranks, std::move(sizes), starts);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  return starts;
}

/// exchange() for rows of `width` elements, whose offsets count rows.
template <class T, class Offsets>
Array<T> exchange_rows(Communicator& ranks, Array<T> sent, const Offsets& row_offsets, Offset width) {
  std::vector<Offset> offsets(row_offsets.begin(), row_offsets.end());
  for (Offset& offset : offsets) offset *= width;
  return exchange(ranks, std::move(sent), offsets);
}

}  // namespace halfstep
