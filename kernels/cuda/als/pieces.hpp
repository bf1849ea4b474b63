#pragma once

// Cuts long rows into pieces. Rows come longest first, with these offsets.

#include <functional>
#include <vector>

#include "kernels/cuda/als/row_kernels.hpp"

namespace halfstep::cuda {

struct EntryRange {
  Offset begin;
  Offset end;

  /// One of `count` pieces that are equally long.
  [[nodiscard]] HALFSTEP_SHARED EntryRange piece(Index number, Index count) const {
    if (count == 1) return *this;
    return {begin + (end - begin) * number / count, begin + (end - begin) * (number + 1) / count};
  }
};

struct Piece {
  Index row;
  /// Within its row.
  Index number;
};

/// How many rows have more than `length` entries.
Index longer_than(std::span<const Offset> offsets, Offset length);

/// Numbers the pieces of the first rows in turn: row r has those in [result[r], result[r + 1]).
std::vector<Index> number_pieces(std::span<const Offset> offsets, Index rows,
                                 const std::function<Offset(Offset length)>& count_for);

/// The pieces of some of those rows, in the order of how far into their rows they lie. Columns are in order
/// of position, so pieces that run together then gather from the same rows of the table, which stay in L2.
Array<Piece> pieces_by_column(std::span<const Index> first_piece, RowRange rows);

}  // namespace halfstep::cuda
