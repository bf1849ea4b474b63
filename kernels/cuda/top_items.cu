// Exact top items. cuBLAS scores a tile of queries by items in float32, and a warp a query scans its row of the
// tile for scores above the last in its list. A tile has a bounded size, so the whole score matrix never exists.

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/blas.hpp"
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

/// Puts an item into a sorted list after those that score as much, and returns the new last score. Whole warp.
__device__ float insert(ScoredItem* list, int length, ScoredItem item) {
  for (int end = length; end > 0; end -= kWarpSize) {
    const int place = end - kWarpSize + lane_index();
    const bool moves = place >= 0 && list[place].score < item.score;
    const ScoredItem before = moves && place > 0 ? list[place - 1] : item;
    __syncwarp();
    if (moves) list[place] = before.score < item.score ? before : item;
    __syncwarp();
    if (__all_sync(kAllLanes, moves) == 0) break;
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
  for (Offset i = problem.excluded.offsets[query] + lane_index(); i < problem.excluded.offsets[query + 1]; i += kWarpSize) {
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
      own[i] = item < tile.items ? __ldcg(scores + item) + __ldg(problem.item_offsets + tile.first_item + item) : no_item().score;
    }
#pragma unroll
    for (int i = 0; i < kLaneScores; ++i) {
      while (const unsigned better = __ballot_sync(kAllLanes, own[i] > last)) {
        const int lane = __ffs(static_cast<int>(better)) - 1;
        last = insert(list, problem.top, {tile.first_item + first + i * kWarpSize + lane, from_lane(own[i], lane)});
        if (lane_index() == lane) own[i] = no_item().score;
      }
    }
  }
}

}  // namespace

void CudaBackend::top_items(const RankingProblem& problem) {
  constexpr const char* kDoing = "ranking items";
  const Offset stride = round_up(std::min(problem.items.count, kTileItems), kWarpSize);
  auto* scores = scratch<float>(stride * std::min(problem.queries.count, kTileQueries));
  for (Offset query = 0; query < problem.queries.count; query += kTileQueries) {
    for (Offset item = 0; item < problem.items.count; item += kTileItems) {
      const ScoreTile tile{scores,
                           static_cast<Index>(query),
                           static_cast<Index>(std::min<Offset>(kTileQueries, problem.queries.count - query)),
                           static_cast<Index>(item),
                           static_cast<Index>(std::min<Offset>(kTileItems, problem.items.count - item)),
                           stride};
      check_blas(cublasSgemm(blas(), CUBLAS_OP_T, CUBLAS_OP_N, tile.items, tile.queries, problem.items.stride, &kOne,
                             problem.items[item], problem.items.stride, problem.queries[query], problem.queries.stride,
                             &kZero, scores, static_cast<int>(stride)),
                 kDoing);
      launch(kDoing, select_from_tile, Grid::covering(Offset{tile.queries} * kWarpSize), queue(), problem, tile);
    }
  }
}

}  // namespace halfstep::cuda
