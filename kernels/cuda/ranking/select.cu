// A warp takes a query. It gathers the items whose bits are set until it has one for each lane, drops those
// that the query excludes, scores the rest in float32, and puts the good ones into its list.

#include "kernels/cuda/ranking/round.hpp"
#include "kernels/cuda/row_dots.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kSelectingWarps = 8;

__global__ void clear_slots(ScoredItem* slots, Offset count) {
  if (global_thread() < count) slots[global_thread()] = no_item();
}

/// Puts an item into a sorted list, and returns the list's new last. Whole warp.
__device__ ScoredItem insert(ScoredItem* list, int length, ScoredItem item) {
  for (int end = length; end > 0; end -= kWarpSize) {
    const int place = end - kWarpSize + lane_index();
    const bool moves = place >= 0 && ranks_before(item, list[place]);
    const ScoredItem before = moves && place > 0 ? list[place - 1] : item;
    __syncwarp();
    if (moves) list[place] = ranks_before(item, before) ? before : item;
    __syncwarp();
    if (__all_sync(kAllLanes, moves ? 1 : 0) == 0) break;
  }
  return list[length - 1];
}

__device__ bool excludes(const CsrView& excluded, Offset query, Index item) {
  Offset begin = excluded.offsets[query];
  for (Offset end = excluded.offsets[query + 1]; begin < end;) {
    const Offset middle = begin + (end - begin) / 2;
    const Index found = excluded.columns[middle];
    if (found == item) return true;
    found < item ? begin = middle + 1 : end = middle;
  }
  return false;
}

/// Puts in each lane's item if it is good enough, and returns the list's new last.
__device__ ScoredItem enter(ScoredItem* list, int length, ScoredItem own) {
  ScoredItem last = list[length - 1];
  while (const unsigned better = __ballot_sync(kAllLanes, ranks_before(own, last) ? 1 : 0)) {
    const int lane = __ffs(static_cast<int>(better)) - 1;
    last = insert(list, length, {from_lane(own.item, lane), from_lane(own.score, lane)});
    if (lane_index() == lane) own = no_item();
  }
  return last;
}

/// Each lane offers the item at a place among the round's keys, or none with -1.
__device__ void offer(const Round& round, Offset query, Index place) {
  const RankingProblem& problem = round.problem;
  Index item = place >= 0 ? static_cast<Index>(round.keys[place]) : -1;
  if (item >= 0 && excludes(problem.excluded, query, item)) item = -1;
  const auto view_of = [](const Rows& rows) { return View<float>{rows.data, rows.count, rows.stride}; };
  const float dot = dot_with_own_row<4>(view_of(problem.queries), query, view_of(problem.items), item);
  enter(round.list_of(query), problem.top,
        item >= 0 ? ScoredItem{item, dot + problem.item_offsets[item]} : no_item());
}

/// A query of zeros would tie with item after item. In their own order, the first ones settle its list.
__device__ void offer_by_offsets(const Round& round, Offset query) {
  const RankingProblem& problem = round.problem;
  const Offset end = Offset{round.first_item} + round.piece_items;
  for (Offset first = round.first_item; first < end; first += kWarpSize) {
    const auto item = static_cast<Index>(min(first + lane_index(), end - 1));
    const bool offers = first + lane_index() < end && !excludes(problem.excluded, query, item);
    const ScoredItem own = offers ? ScoredItem{item, problem.item_offsets[item]} : no_item();
    if (enter(round.list_of(query), problem.top, own).score >= *round.largest_offset) return;
  }
}

/// The places that wait to be offered.
class Queue {
 public:
  __device__ Queue(const Round& round, Offset query, Index* places)
      : round_(round), query_(query), places_(places) {}

  /// Takes word number `word` of a tile's bits.
  __device__ void add(int tile, int word, unsigned bits) {
    if ((bits >> lane_index() & 1U) != 0) {
      const int before = __popc(bits & ((1U << lane_index()) - 1));
      places_[size_ + before] = tile * kTileRows + item_of_bit(word * kWarpSize + lane_index());
    }
    size_ += __popc(bits);
    if (size_ >= kWarpSize) flush();
  }

  /// Offers the last 32, or all if there are fewer.
  __device__ void flush() {
    if (size_ == 0) return;
    __syncwarp();
    const Index place = lane_index() < size_ ? places_[size_ - 1 - lane_index()] : -1;
    size_ = max(size_ - kWarpSize, 0);
    __syncwarp();
    offer(round_, query_, place);
  }

 private:
  const Round& round_;
  Offset query_;
  Index* places_;
  int size_ = 0;
};

__global__ __launch_bounds__(kSelectingWarps* kWarpSize) void select_marked(
    const __grid_constant__ Round round) {
  __shared__ Index places[kSelectingWarps][2 * kWarpSize];
  const Offset query = global_thread() / kWarpSize;
  if (query >= round.problem.queries.count) return;
  if (round.queries.terms[query].norm == 0) {
    if (round.first_tile == 0) offer_by_offsets(round, query);
    return;
  }
  Queue queue(round, query, places[warp_index()]);
  uint4* cells = round.bits + query * round.tiles;
  for (int first = 0; first < round.tiles; first += kWarpSize) {
    const int tile = first + lane_index();
    const uint4 own = tile < round.tiles ? cells[tile] : uint4{};
    const bool marked = (own.x | own.y | own.z | own.w) != 0;
    if (marked) cells[tile] = {};
    for (unsigned lanes = __ballot_sync(kAllLanes, marked ? 1 : 0); lanes != 0; lanes &= lanes - 1) {
      const int lane = __ffs(static_cast<int>(lanes)) - 1;
#pragma unroll 1
      for (int word = 0; word < 4; ++word) {
        const unsigned bits = word == 0 ? own.x : word == 1 ? own.y : word == 2 ? own.z : own.w;
        queue.add(round.first_tile + first + lane, word, from_lane(bits, lane));
      }
    }
  }
  queue.flush();
}

}  // namespace

void clear_lists(const RankingProblem& problem, cudaStream_t stream) {
  const Offset slots = Offset{problem.queries.count} * problem.top;
  launch("clearing lists", clear_slots, Grid::covering(slots), stream, problem.lists, slots);
}

void select_items(const Round& round, cudaStream_t stream) {
  launch("selecting items", select_marked,
         {ceil_div(round.problem.queries.count, kSelectingWarps), kSelectingWarps * kWarpSize}, stream,
         round);
}

}  // namespace halfstep::cuda
