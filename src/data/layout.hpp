#pragma once

#include <span>
#include <vector>

#include "device/dealing.hpp"

namespace halfstep {

class Communicator;

/// Rows [first, first + size) of every rank's shard, which are solved and all-gathered together.
struct Chunk {
  Index first;
  Index size;
  /// How many of them this rank has. A shard that is a row short leaves its last slot empty.
  Index own;
};

/// Where a side's rows live while training.
///
/// A row's position counts from the longest row to the shortest, and so depends on the data alone. Positions
/// are dealt to the ranks back and forth, which gives each shard the same number of rows, as an all-gather
/// needs, and nearly the same mix of lengths. A row's slot is where it lies in the table that every rank
/// holds: chunk by chunk, and within a chunk rank by rank, so that each chunk is one all-gather.
///
/// Eight rows on three ranks, with chunks of one row and of two:
///
///                 chunk   chunk
///     shard 0     | 0 |   | 5  6 |        the numbers are positions
///     shard 1     | 1 |   | 4  7 |
///     shard 2     | 2 |   | 3  . |
///
///     table       | 0  1  2 | 5  6  4  7  3  . |
///     slot          0  1  2   3  4  5  6  7  8
class Layout {
 public:
  /// `lengths` has the number of entries of each row, and is not empty.
  Layout(std::span<const Offset> lengths, int rank, int ranks);
  /// For a side of which each rank has a run, which may be empty. It keeps the positions of this rank's
  /// alone. Every rank calls it.
  Layout(Communicator& ranks, std::span<const Offset> lengths_of_run);

  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] Index rows() const { return cuts_.back(); }
  [[nodiscard]] Index slots() const { return dealing_rounds_ * ranks_; }

  /// Rank r's run is [cuts()[r], cuts()[r + 1]). A side that was given whole is cut evenly.
  [[nodiscard]] std::span<const Index> cuts() const { return cuts_; }
  /// Whether every rank gave every row, and the first row that this one gave.
  [[nodiscard]] bool is_whole() const { return whole_; }
  [[nodiscard]] Index first_row() const { return first_row_; }

  /// Of a row that this rank gave.
  [[nodiscard]] Index position_of(Index row) const { return positions_[row - first_row_]; }
  /// Fetches that into the cache.
  void foresee(Index row) const { __builtin_prefetch(&positions_[row - first_row_]); }
  [[nodiscard]] int owner_of(Index position) const { return dealing_.owner_of(position); }
  [[nodiscard]] Index shard_row_of(Index position) const { return dealing_.shard_row_of(position); }
  [[nodiscard]] const Dealing& dealing() const { return dealing_; }
  /// Where the chunk's all-gather starts, and where this rank's rows lie in it.
  [[nodiscard]] Index first_slot(const Chunk& chunk) const { return chunk.first * ranks_; }
  [[nodiscard]] Index own_slot(const Chunk& chunk) const { return first_slot(chunk) + rank_ * chunk.size; }

  /// The rows of this rank's shard, longest first.
  [[nodiscard]] std::span<const Index> own_rows() const { return own_rows_; }
  [[nodiscard]] Index own_count() const { return static_cast<Index>(own_rows_.size()); }
  /// In the order of solving: the many short rows first, so that little is left to send after the long ones.
  [[nodiscard]] std::span<const Chunk> chunks() const { return chunks_; }

 private:
  Layout(std::vector<Index> cuts, int rank);
  void deal(std::span<const Offset> lengths);
  void place_among_runs(Communicator& ranks, std::span<const Offset> lengths);
  void find_own_rows(Communicator& ranks);
  void cut_into_chunks();

  int rank_;
  int ranks_;
  /// Each gives every shard a row.
  Index dealing_rounds_;
  Dealing dealing_{ranks_};
  std::vector<Index> cuts_;
  bool whole_ = true;
  Index first_row_ = 0;
  Array<Index> positions_;
  Array<Index> own_rows_;
  std::vector<Chunk> chunks_;
};

}  // namespace halfstep
