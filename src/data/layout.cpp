#include "data/layout.hpp"

#include <limits>

#include "base/bucket.hpp"
#include "base/fail.hpp"
#include "comm/runs.hpp"
#include "data/sharding.hpp"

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

std::vector<Index> even_cuts(Offset rows, int ranks) {
  std::vector<Index> cuts;
  for (int rank = 0; rank <= ranks; ++rank) cuts.push_back(static_cast<Index>(rows * rank / ranks));
  return cuts;
}

}  // namespace

Layout::Layout(std::vector<Index> cuts, int rank)
    : rank_(rank),
      ranks_(static_cast<int>(cuts.size()) - 1),
      dealing_rounds_(static_cast<Index>(ceil_div<Offset>(cuts.back(), ranks_))),
      cuts_(std::move(cuts)) {
  if (Offset{dealing_rounds_} * ranks_ > std::numeric_limits<Index>::max())
    refuse("{} ids are too many for {} ranks", rows(), ranks_);
}

Layout::Layout(std::span<const Offset> lengths, int rank, int ranks)
    : Layout(even_cuts(std::ssize(lengths), ranks), rank) {
  deal(lengths);
  cut_into_chunks();
}

Layout::Layout(Communicator& ranks, std::span<const Offset> lengths_of_run)
    : Layout(cuts_of_runs(ranks, static_cast<Index>(lengths_of_run.size())), ranks.rank()) {
  whole_ = ranks_ == 1;
  first_row_ = cuts_[rank_];
  place_among_runs(ranks, lengths_of_run);
  find_own_rows(ranks);
  cut_into_chunks();
}

// Before a row come all longer ones, and those of its length in earlier runs and earlier in its own.
// The ranks' histograms of lengths tell how many those are, and are short: n lengths take n^2 / 2 entries.
void Layout::place_among_runs(Communicator& ranks, std::span<const Offset> lengths) {
  struct Bar {
    Offset length;
    Index rows;
    int rank;
  };
  const Offset longest = lengths.empty() ? 0 : std::ranges::max(lengths);
  Buckets longest_first(std::ssize(lengths), static_cast<Index>(longest + 1),
                        [&](Offset row) { return longest - lengths[row]; });
  const Array<Offset>& starts = longest_first.offsets();
  Array<Bar> bars;
  for (Offset bucket = 0; bucket <= longest; ++bucket) {
    if (const auto count = static_cast<Index>(starts[bucket + 1] - starts[bucket]); count > 0)
      bars.push_back({longest - bucket, count, rank_});
  }
  bars = concatenate_on_all(ranks, std::move(bars));
  std::ranges::stable_sort(bars, std::greater(), &Bar::length);

  // By length: how many rows of other runs come before this run's.
  Array<Index> others_before(longest + 1);
  Index others = 0;
  for (const Bar& bar : bars) {
    if (bar.rank == rank_) {
      others_before[bar.length] = others;
    } else {
      others += bar.rows;
    }
  }
  positions_.resize(lengths.size());
  longest_first.fill([&](Offset row, Offset sorted) {
    positions_[row] = static_cast<Index>(sorted) + others_before[lengths[row]];
  });
}

void Layout::find_own_rows(Communicator& ranks) {
  struct Placed {
    Index row;
    Index position;
  };
  Array<Placed> placed(positions_.size());
  parallel_for(static_cast<Index>(placed.size()), kEntryBlock,
               [&](Index i) { placed[i] = {first_row_ + i, positions_[i]}; });
  placed =
      send_to_owners(ranks, std::move(placed), [&](const Placed& one) { return owner_of(one.position); });
  own_rows_.resize(placed.size());
  parallel_for(placed.size(), kEntryBlock,
               [&](std::size_t i) { own_rows_[shard_row_of(placed[i].position)] = placed[i].row; });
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
