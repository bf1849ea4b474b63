// Runs the rounds of round.hpp, on as many items and queries at a time as a bounded scratch space holds.

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/linalg/sort.hpp"
#include "kernels/cuda/ranking/round.hpp"

namespace halfstep::cuda {
namespace {

constexpr Index kBatchQueries = 1 << 14;
constexpr Offset kPieceFactors = Offset{1} << 27;
constexpr int kMostRoundTiles = 512;

int tiles_of(Offset rows) { return static_cast<int>(ceil_div<Offset>(rows, kTileRows)); }

/// The arrays of a Round, and those that sort its keys.
struct RankingRoom {
  RankingRoom(Offset queries, Offset items, int stride)
      : slices(ceil_div(stride, kSliceFactors)),
        query_tiles(tiles_of(std::min<Offset>(queries, kBatchQueries))),
        item_tiles(tiles_of(std::min(items, kPieceFactors / kSliceFactors / slices))),
        bit_cells(Offset{query_tiles} * kTileRows * std::min(item_tiles, kMostRoundTiles)) {}

  void lay_out(ScratchLayout& scratch) {
    const auto packed = [&](Offset tiles) {
      return Packed{scratch.take<uint4>(tiles * slices * kSliceCells),
                    scratch.take<PackedTerms>(tiles * kTileRows), 0, slices};
    };
    round.queries = packed(query_tiles);
    round.items = packed(item_tiles);
    round.bits = scratch.take<uint4>(bit_cells);
    round.largest_offset = scratch.take<float>(1);
    round.keys = sorted = scratch.take<std::uint64_t>(piece_items());
    unsorted = scratch.take<std::uint64_t>(piece_items());
    for_sorting = scratch.take<std::byte>(sorting_workspace_bytes(piece_items()));
  }

  [[nodiscard]] Offset piece_items() const { return Offset{item_tiles} * kTileRows; }

  int slices;
  int query_tiles;
  int item_tiles;
  Offset bit_cells;
  Round round{};
  std::uint64_t* unsorted = nullptr;
  std::uint64_t* sorted = nullptr;
  std::byte* for_sorting = nullptr;
};

RankingProblem batch_of(const RankingProblem& problem, Index first) {
  RankingProblem batch = problem;
  batch.queries = problem.queries.slice(first, std::min(kBatchQueries, problem.queries.count - first));
  batch.excluded.offsets += first;
  batch.lists += Offset{first} * problem.top;
  return batch;
}

/// Each round has as many items as all those before it, so in a random order about `top` of them would enter
/// a list.
void run_rounds(Round round, cudaStream_t stream) {
  round.queries.tiles = tiles_of(round.problem.queries.count);
  pack_queries(round, stream);
  for (round.first_tile = 0; round.first_tile < round.items.tiles; round.first_tile += round.tiles) {
    const int so_far = tiles_of(round.first_item) + round.first_tile;
    round.tiles = std::min({std::max(so_far, tiles_of(round.problem.top)), kMostRoundTiles,
                            round.items.tiles - round.first_tile});
    sift(round, stream);
    select_items(round, stream);
  }
}

}  // namespace

double ranking_scratch_bytes(Offset items, int factors) {
  RankingRoom room(kBatchQueries, items, stride_for(factors));
  return static_cast<double>(ScratchLayout::measure([&](ScratchLayout& scratch) { room.lay_out(scratch); }));
}

void CudaBackend::top_items(const RankingProblem& problem) {
  RankingRoom room(problem.queries.count, problem.items.count, problem.items.stride);
  lay_out_scratch([&](ScratchLayout& scratch) { room.lay_out(scratch); });
  Round& round = room.round;
  zero(round.bits, room.bit_cells * sizeof(uint4));
  clear_lists(problem, queue());

  for (Offset first = 0; first < problem.items.count; first += room.piece_items()) {
    round.problem = problem;
    round.first_item = static_cast<Index>(first);
    round.piece_items = static_cast<Index>(std::min(room.piece_items(), problem.items.count - first));
    round.items.tiles = tiles_of(round.piece_items);
    zero(round.largest_offset, sizeof(float));
    make_keys(round, room.unsorted, queue());
    sort_keys(room.unsorted, round.piece_items, room.sorted, room.for_sorting, queue());
    pack_items(round, queue());
    for (Index query = 0; query < problem.queries.count; query += round.problem.queries.count) {
      round.problem = batch_of(problem, query);
      run_rounds(round, queue());
    }
  }
}

}  // namespace halfstep::cuda
