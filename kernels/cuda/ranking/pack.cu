// Makes the Packed rows of round.hpp. Four lanes take a row, four factors at a time.

#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/ranking/round.hpp"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kRowLanes = 4;

/// This lane's four factors among a square's 16. They are 0 past the row's end, and if the row is -1.
__device__ float4 four_of(const Rows& rows, Index row, int square) {
  const int factor = square * kSquareSide + lane_index() % kRowLanes * 4;
  return row >= 0 && factor < rows.stride ? __ldg(reinterpret_cast<const float4*>(rows[row] + factor))
                                          : float4{};
}

/// In float64, since a norm that underflowed would bound no score.
__device__ double norm_of(const Rows& rows, Index row) {
  double squares = 0;
  for (int square = 0; square < rows.stride / kSquareSide; ++square) {
    const float4 x = four_of(rows, row, square);
    squares += double{x.x} * x.x + double{x.y} * x.y + double{x.z} * x.z + double{x.w} * x.w;
  }
  return sqrt(lane_sum<1, kRowLanes>(squares));
}

__global__ void key_items(const __grid_constant__ Round round, std::uint64_t* keys) {
  const RankingProblem& problem = round.problem;
  const Offset place = global_thread() / kRowLanes;
  const Index item = place < round.piece_items ? round.first_item + static_cast<Index>(place) : -1;
  const auto norm = static_cast<float>(norm_of(problem.items, item));
  if (item < 0 || lane_index() % kRowLanes != 0) return;
  const float offset = problem.item_offsets[item];
  // The bits of floats that are not negative are in their order. Items that are kept out go last.
  const std::uint32_t rising = offset == no_item().score ? ~0U : 0x7fffffffU - __float_as_uint(fabsf(norm));
  keys[place] = std::uint64_t{rising} << 32U | static_cast<std::uint32_t>(item);
  if (offset > 0) atomicMax(reinterpret_cast<int*>(round.largest_offset), __float_as_int(offset));
}

/// A warp takes 16 rows. Any order of a product's sum will do, so a lane's four factors serve as they lie.
/// With `keys` these are items, whose cell is two FragmentB. A query's is a FragmentA.
__global__ void pack_rows(Rows rows, Index count, const std::uint64_t* keys, const float* offsets,
                          Packed packed) {
  const Offset sixteen = global_thread() / kWarpSize;
  Index own[2];
  double scales[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const Offset place = sixteen * kSquareSide + half * 8 + lane_index() / kRowLanes;
    own[half] = place >= count ? -1 : static_cast<Index>(keys != nullptr ? keys[place] : place);
    const double norm = norm_of(rows, own[half]);
    scales[half] = norm > 0 ? 1 / norm : 0;
    const float offset = own[half] < 0 ? no_item().score : keys != nullptr ? offsets[own[half]] : 0;
    if (lane_index() % kRowLanes == 0) packed.terms[place] = {static_cast<float>(norm), offset};
  }

  const int squares = packed.slices * kSliceFactors / kSquareSide;
  for (int square = 0; square < squares; ++square) {
    const auto pairs_of = [&](int half) {
      const float4 x = four_of(rows, own[half], square);
      const auto scaled = [&](float number) { return static_cast<float>(scales[half] * number); };
      return uint2{ptx::narrow({scaled(x.x), scaled(x.y)}), ptx::narrow({scaled(x.z), scaled(x.w)})};
    };
    const uint2 upper = pairs_of(0);
    const uint2 lower = pairs_of(1);
    const Offset at = (sixteen / kTileSquares * squares + square) * kTileSquares + sixteen % kTileSquares;
    packed.cells[at * kWarpSize + lane_index()] = keys != nullptr ? uint4{upper.x, upper.y, lower.x, lower.y}
                                                                  : uint4{upper.x, lower.x, upper.y, lower.y};
  }
}

constexpr const char* kPacking = "packing rows for ranking";

}  // namespace

void make_keys(const Round& round, std::uint64_t* keys, cudaStream_t stream) {
  launch(kPacking, key_items, Grid::covering(Offset{round.piece_items} * kRowLanes), stream, round, keys);
}

void pack_items(const Round& round, cudaStream_t stream) {
  launch(kPacking, pack_rows, {round.items.tiles, kTileSquares * kWarpSize}, stream, round.problem.items,
         round.piece_items, round.keys, round.problem.item_offsets, round.items);
}

void pack_queries(const Round& round, cudaStream_t stream) {
  launch(kPacking, pack_rows, {round.queries.tiles, kTileSquares * kWarpSize}, stream, round.problem.queries,
         round.problem.queries.count, nullptr, nullptr, round.queries);
}

}  // namespace halfstep::cuda
