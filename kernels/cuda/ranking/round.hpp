#pragma once

// Exact top items, without a matrix of scores. The items go by falling norm, a round at a time:
//
//     sift.cu      multiplies in 16 bits, and sets a bit for each item that could still enter a query's list
//     select.cu    scores those again in float32, and puts them in
//
// The last score of each list rises from round to round, so after the first few, hardly any bits are set.
// pack.cu prepares the operands, and top_items.cpp runs the rounds.

#include "device/cuda/runtime.hpp"
#include "device/ranking_problem.hpp"

namespace halfstep::cuda {

/// Rows are packed in whole tiles, and their factors in whole slices. A square is one operand of mma().
inline constexpr int kTileRows = 128;
inline constexpr int kSliceFactors = 32;
inline constexpr int kSquareSide = 16;
inline constexpr int kTileSquares = kTileRows / kSquareSide;
inline constexpr int kSliceCells = kTileSquares * kSliceFactors / kSquareSide * kWarpSize;

struct alignas(8) PackedTerms {
  float norm;
  /// -infinity past the last row.
  float offset;
};

/// Rows of length 1 in 16 bits, which are 0 past their ends. A cell is a lane's part of a square. Cells lie
/// by tile, then by 16 factors, then by 16 rows, and then by lane.
struct Packed {
  uint4* cells;
  PackedTerms* terms;
  int tiles;
  int slices;
};

struct Round {
  /// Of a batch of the queries, and of all the items.
  RankingProblem problem;
  Packed queries;
  /// A piece of the items, from `first_item` on, in order of falling norm. The low half of a key is its item.
  Packed items;
  Index first_item;
  Index piece_items;
  const std::uint64_t* keys;
  /// At least 0, and at least each offset in the piece.
  float* largest_offset;
  /// The round's tiles of items.
  int first_tile;
  int tiles;
  /// For each query, a cell for each tile. They are all 0 before a round, and after it.
  uint4* bits;

  [[nodiscard]] HALFSTEP_SHARED ScoredItem* list_of(Offset query) const {
    return problem.lists + query * problem.top;
  }
};

/// The item of a tile that a bit stands for. Each 16 bits are of one lane's items in a product.
HALFSTEP_SHARED int item_of_bit(int bit) {
  return bit / 64 * 64 + bit % 16 / 2 * 8 + bit % 64 / 16 * 2 + bit % 2;
}

/// Gives the piece's items keys by which they rise as their norms fall, and raises `largest_offset`.
void make_keys(const Round& round, std::uint64_t* keys, cudaStream_t stream);
void pack_items(const Round& round, cudaStream_t stream);
void pack_queries(const Round& round, cudaStream_t stream);

void sift(const Round& round, cudaStream_t stream);

void clear_lists(const RankingProblem& problem, cudaStream_t stream);
void select_items(const Round& round, cudaStream_t stream);

}  // namespace halfstep::cuda
