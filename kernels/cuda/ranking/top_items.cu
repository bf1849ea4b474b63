// Exact top items. cuBLAS scores a tile of queries by items, and a warp a query scans its row of the
// tile for scores above the last in its list.
// A tile has a bounded size, so the whole score matrix never exists.
//
// Tensor cores keep 11 bits of each operand, so each factor is split in two, x = x1 + x2, and the product is
// x1 y1 + x2 y1 + x1 y2 over rows three times as long. That keeps 22 bits, at the speed of tensor cores.

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/libraries.hpp"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

constexpr Index kTileQueries = 4096;
constexpr Index kTileItems = 32768;
/// Scores that a lane loads before it looks at any.
constexpr int kLaneScores = 8;

struct ScoreTile {
  float* scores;
  Index first_query;
  Index queries;
  Index first_item;
  Index items;
  Offset stride;
};

/// Writes each row as three parts, of which number `low_part` is x2 and the others are x1.
__global__ void split_rows(Rows rows, int low_part, float* out) {
  const Offset i = global_thread();
  if (i >= rows.elements()) return;
  const auto rounded = [](float x) { return __uint_as_float((__float_as_uint(x) + 0x1000U) & 0xffffe000U); };
  const float high = rounded(rows.data[i]);
  for (Offset part = 0; part < 3; ++part) {
    out[(i / rows.stride * 3 + part) * rows.stride + i % rows.stride] =
        part == low_part ? rounded(rows.data[i] - high) : high;
  }
}

/// Puts an item into a sorted list after those that score as much,
/// and returns the new last score. Whole warp.
__device__ float insert(ScoredItem* list, int length, ScoredItem item) {
  for (int end = length; end > 0; end -= kWarpSize) {
    const int place = end - kWarpSize + lane_index();
    const bool moves = place >= 0 && list[place].score < item.score;
    const ScoredItem before = moves && place > 0 ? list[place - 1] : item;
    __syncwarp();
    if (moves) list[place] = before.score < item.score ? before : item;
    __syncwarp();
    if (__all_sync(kAllLanes, moves ? 1 : 0) == 0) break;
  }
  return list[length - 1].score;
}

__global__ void select_from_tile(const __grid_constant__ RankingProblem problem, ScoreTile tile) {
  const Offset row = global_thread() / kWarpSize;
  if (row >= tile.queries) return;
  const Offset query = tile.first_query + row;
  float* scores = tile.scores + row * tile.stride;
  ScoredItem* list = problem.lists + query * problem.top;

  for (int i = lane_index(); tile.first_item == 0 && i < problem.top; i += kWarpSize) list[i] = no_item();
  for (Offset i = problem.excluded.offsets[query] + lane_index(); i < problem.excluded.offsets[query + 1];
       i += kWarpSize) {
    const Index item = problem.excluded.columns[i] - tile.first_item;
    if (item >= 0 && item < tile.items) scores[item] = no_item().score;
  }
  __syncwarp();

  float last = list[problem.top - 1].score;
  for (Index first = 0; first < tile.items; first += kLaneScores * kWarpSize) {
    float own[kLaneScores];
#pragma unroll
    for (int i = 0; i < kLaneScores; ++i) {
      const Index item = first + i * kWarpSize + lane_index();
      own[i] = item < tile.items
                   ? __ldcg(scores + item) + __ldg(problem.item_offsets + tile.first_item + item)
                   : no_item().score;
    }
#pragma unroll
    for (int i = 0; i < kLaneScores; ++i) {
      while (const unsigned better = __ballot_sync(kAllLanes, own[i] > last ? 1 : 0)) {
        const int lane = __ffs(static_cast<int>(better)) - 1;
        last = insert(list, problem.top,
                      {tile.first_item + first + i * kWarpSize + lane, from_lane(own[i], lane)});
        if (lane_index() == lane) own[i] = no_item().score;
      }
    }
  }
}

Offset tile_stride(Offset items) { return round_up<Offset>(std::min<Offset>(items, kTileItems), kWarpSize); }

/// A tile's scores, and its items and queries in their three parts.
Offset scratch_floats(Offset items, int row_stride) {
  return tile_stride(items) * kTileQueries + (tile_stride(items) + kTileQueries) * 3 * row_stride;
}

}  // namespace

double ranking_scratch_bytes(Offset items, int factors) {
  return static_cast<double>(sizeof(float) * scratch_floats(items, stride_for(factors)));
}

void CudaBackend::top_items(const RankingProblem& problem) {
  constexpr const char* kDoing = "ranking items";
  const Offset stride = tile_stride(problem.items.count);
  const int depth = 3 * problem.items.stride;
  auto* scores = scratch<float>(scratch_floats(problem.items.count, problem.items.stride));
  float* items = scores + stride * kTileQueries;
  float* queries = items + stride * depth;
  const auto split = [&](const Rows& all, Offset first, Index most, int low_part, float* out) {
    const Rows rows{all[first], static_cast<Index>(std::min<Offset>(most, all.count - first)), all.factors,
                    all.stride};
    launch(kDoing, split_rows, Grid::covering(rows.elements()), queue(), rows, low_part, out);
    return rows.count;
  };

  for (Offset item = 0; item < problem.items.count; item += kTileItems) {
    const Index item_count = split(problem.items, item, kTileItems, 1, items);
    for (Offset query = 0; query < problem.queries.count; query += kTileQueries) {
      const Index query_count = split(problem.queries, query, kTileQueries, 2, queries);
      // Whole multiples of 32 items get cuBLAS's fastest kernels. It chooses one by the shape, so the queries
      // are always a whole tile: a score then does not depend on how many others are asked for with it.
      // The scores past the last item and the last query are never read.
      check_blas(HALFSTEP_BLAS(cublasGemmEx_64)(
                     blas(), CUBLAS_OP_T, CUBLAS_OP_N, round_up(item_count, kWarpSize), kTileQueries, depth,
                     &kOne, items, CUDA_R_32F, depth, queries, CUDA_R_32F, depth, &kZero, scores, CUDA_R_32F,
                     static_cast<int>(stride), CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT),
                 kDoing);
      const ScoreTile tile{
          scores, static_cast<Index>(query), query_count, static_cast<Index>(item), item_count, stride};
      launch(kDoing, select_from_tile, Grid::covering(Offset{query_count} * kWarpSize), queue(), problem,
             tile);
    }
  }
}

}  // namespace halfstep::cuda
