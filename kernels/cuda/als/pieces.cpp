#include "kernels/cuda/als/pieces.hpp"

#include <algorithm>
#include <ranges>

#include "base/bucket.hpp"

namespace halfstep::cuda {

Index longer_than(std::span<const Offset> offsets, Offset length) {
  const auto rows = std::views::iota(Index{0}, static_cast<Index>(offsets.size() - 1));
  const auto is_longer = [&](Index row) { return offsets[row + 1] - offsets[row] > length; };
  return static_cast<Index>(std::ranges::partition_point(rows, is_longer) - rows.begin());
}

std::vector<Index> number_pieces(std::span<const Offset> offsets, Index rows,
                                 const std::function<Offset(Offset length)>& count_for) {
  std::vector<Index> first_piece{0};
  for (Index row = 0; row < rows; ++row)
    first_piece.push_back(first_piece.back() +
                          static_cast<Index>(count_for(offsets[row + 1] - offsets[row])));
  return first_piece;
}

Array<Piece> pieces_by_column(std::span<const Index> first_piece, RowRange rows) {
  constexpr Index kParts = 1024;
  Array<Piece> by_row;
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index number = 0; number < first_piece[row + 1] - first_piece[row]; ++number)
      by_row.push_back({row, number});
  }
  Buckets parts(std::ssize(by_row), kParts, [&](Offset i) {
    const auto [row, number] = by_row[i];
    return (Offset{number} * kParts + kParts / 2) / (first_piece[row + 1] - first_piece[row]);
  });
  Array<Piece> by_column(by_row.size());
  parts.fill([&](Offset i, Offset place) { by_column[place] = by_row[i]; });
  return by_column;
}

}  // namespace halfstep::cuda
