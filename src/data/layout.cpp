#include "data/layout.hpp"

#include <limits>

#include "base/bucket.hpp"
#include "base/fail.hpp"

namespace halfstep {
namespace {

/// Each further chunk costs the tail of a kernel, which only a large exchange repays.
int chunk_count(Index shard_rows, int ranks) {
  constexpr Index kSlotsWorthTwo = 1 << 15;
  constexpr Index kShardRowsWorthFour = 1 << 18;
  constexpr Index kFewestShardRowsToCut = 64;
  if (ranks == 1 || shard_rows * ranks < kSlotsWorthTwo || shard_rows < kFewestShardRowsToCut) return 1;
  return shard_rows < kShardRowsWorthFour ? 2 : 4;
}

}  // namespace

Layout::Layout(std::span<const Offset> lengths, int rank, int ranks)
    : rank_(rank),
      ranks_(ranks),
      dealing_rounds_(static_cast<Index>(ceil_div<Offset>(std::ssize(lengths), ranks))) {
  if (Offset{dealing_rounds_} * ranks > std::numeric_limits<Index>::max())
    refuse("{} ids are too many for {} ranks", lengths.size(), ranks);
  deal(lengths);
  cut_into_chunks();
}

void Layout::deal(std::span<const Offset> lengths) {
  constexpr Index kNoRow = -1;
  const Offset longest = std::ranges::max(lengths);
  Buckets longest_first(std::ssize(lengths), static_cast<Index>(longest + 1),
                        [&](Offset row) { return longest - lengths[row]; });
  positions_.resize(lengths.size());
  own_rows_.assign(dealing_rounds_, kNoRow);
  longest_first.fill([&](Offset row, Offset sorted) {
    const Index position = positions_[row] = static_cast<Index>(sorted);
    if (owner_of(position) == rank_) own_rows_[shard_row_of(position)] = static_cast<Index>(row);
  });
  if (own_rows_.back() == kNoRow) own_rows_.pop_back();
}

void Layout::cut_into_chunks() {
  // The first rows have most of the entries, so the cuts lie at the cubes of 1 / count, 2 / count, ...
  const int count = chunk_count(dealing_rounds_, ranks_);
  const auto cut = [&](Offset i) {
    return static_cast<Index>(dealing_rounds_ * i * i * i / (count * count * count));
  };
  for (int i = 0; i <= Dealing::kMostChunks; ++i) dealing_.cuts[i] = cut(std::min(i, count));
  for (int i = count; i > 0; --i)
    chunks_.push_back({cut(i - 1), cut(i) - cut(i - 1), std::min(cut(i), own_count()) - cut(i - 1)});
}

}  // namespace halfstep
