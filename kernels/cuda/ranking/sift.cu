// A block multiplies a tile of queries by a run of tiles of items, whose slices pass through a ring in shared
// memory. Each of its four warps has a quarter of a tile's cosines in its registers. It turns them into
// bounds on the scores, and compares those with the queries' thresholds, so all that reaches memory is the
// few bits that are set.

#include <cfloat>

#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/ranking/round.hpp"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kSiftThreads = 4 * kWarpSize;
constexpr int kMostTilesABlock = 16;
constexpr int kSiftStages = 4;
/// Each way.
constexpr int kWarpSquares = kTileSquares / 2;

/// More than a cosine can be off. Rounding both rows to 11 bits makes 2^-10, and all else less than 2^-11:
/// numbers too small for 16 bits, the tensor cores' sums of up to 2048 terms, and the rounding of the float32
/// score.
constexpr float kCosineError = 0x1.8p-10F;

struct alignas(8) QueryTerms {
  float norm;
  /// An item that scores less does not enter the list.
  float threshold;
};

struct SiftStorage {
  struct Stage {
    uint4 queries[kSliceCells];
    uint4 items[kSliceCells];
  };

  Stage stages[kSiftStages];
  QueryTerms terms[kTileRows];
};

/// Rounding keeps the order of numbers, so adding the offset calls for no further margin.
__device__ bool may_enter(float most_cosine, const QueryTerms& query, const PackedTerms& item) {
  return fmaf(most_cosine * item.norm, query.norm, item.offset) >= query.threshold;
}

class Sifter {
 public:
  __device__ Sifter(const Round& round, int tiles_a_block)
      : round_(round),
        query_tile_(static_cast<int>(blockIdx.x % round.queries.tiles)),
        first_tile_(round.first_tile + static_cast<int>(blockIdx.x / round.queries.tiles) * tiles_a_block),
        end_tile_(min(first_tile_ + tiles_a_block, round.first_tile + round.tiles)) {}

  __device__ void sift() {
    if (!load_thresholds()) return;
#pragma unroll 1
    for (int stage = 0; stage < kSiftStages - 1; ++stage) request();
    for (int tile = first_tile_, step = 0; tile < end_tile_; ++tile) {
      each_cosine([](float& cosine, int /*query*/, int /*bit*/) { cosine = kCosineError; });
#pragma unroll 1
      for (int slice = 0; slice < round_.items.slices; ++slice, ++step) {
        ptx::wait_for_copies<kSiftStages - 2>();
        __syncthreads();
        request();
        multiply(storage_.stages[step % kSiftStages]);
      }
      mark(tile);
    }
  }

 private:
  __device__ static int first_query_square() { return warp_index() / 2 * kWarpSquares; }
  __device__ static int first_item_square() { return warp_index() % 2 * kWarpSquares; }

  __device__ static const uint4* first_cell(const Packed& packed, Offset tile) {
    return packed.cells + tile * packed.slices * kSliceCells + thread_index();
  }

  /// Returns whether any of the block's items could enter any of its lists. The first has the largest norm.
  __device__ bool load_thresholds() {
    static_assert(kSiftThreads == kTileRows);
    const Offset query = Offset{query_tile_} * kTileRows + thread_index();
    const float norm = round_.queries.terms[query].norm;
    // Rows of zeros get no bits: they are padding, or select.cu lists their items by the offsets alone.
    // An item that is kept out must fall short even of an empty list's threshold.
    const QueryTerms own{
        norm, norm != 0 ? fmaxf(round_.list_of(query)[round_.problem.top - 1].score, -FLT_MAX) : NAN};
    storage_.terms[thread_index()] = own;
    const PackedTerms first = round_.items.terms[Offset{first_tile_} * kTileRows];
    const bool hopes = first.offset > no_item().score &&
                       may_enter(1 + kCosineError, own, {first.norm, *round_.largest_offset});
    return __syncthreads_or(hopes ? 1 : 0) != 0;
  }

  /// Asks for the next slice, into the stage that the block has just left.
  __device__ void request() {
    const int slices = round_.items.slices;
    if (requested_ < (end_tile_ - first_tile_) * slices) {
      const std::uint32_t to = own_cell_ + requested_ % kSiftStages * sizeof(SiftStorage::Stage);
      const uint4* queries = queries_ + query_slice_ * Offset{kSliceCells};
      const uint4* items = items_ + requested_ * Offset{kSliceCells};
#pragma unroll
      for (int cell = 0; cell < kSliceCells; cell += kSiftThreads) {
        ptx::copy_16_bytes(to + cell * sizeof(uint4), queries + cell);
        ptx::copy_16_bytes(to + (kSliceCells + cell) * sizeof(uint4), items + cell);
      }
      query_slice_ = query_slice_ + 1 < slices ? query_slice_ + 1 : 0;
      ++requested_;
    }
    ptx::commit_copies();
  }

  __device__ void multiply(const SiftStorage::Stage& stage) {
#pragma unroll
    for (int depth = 0; depth < kSliceFactors / kSquareSide; ++depth) {
      const auto cell_of = [&](int square) {
        return (depth * kTileSquares + square) * kWarpSize + lane_index();
      };
      uint4 items[kWarpSquares];
#pragma unroll
      for (int j = 0; j < kWarpSquares; ++j) items[j] = stage.items[cell_of(first_item_square() + j)];
#pragma unroll
      for (int i = 0; i < kWarpSquares; ++i) {
        const uint4 a = stage.queries[cell_of(first_query_square() + i)];
#pragma unroll
        for (int j = 0; j < kWarpSquares; ++j) {
          ptx::mma(cosines_[i][2 * j], {{a.x, a.y, a.z, a.w}}, {{items[j].x, items[j].y}});
          ptx::mma(cosines_[i][2 * j + 1], {{a.x, a.y, a.z, a.w}}, {{items[j].z, items[j].w}});
        }
      }
    }
  }

  /// Calls visit(cosine, query, bit). A lane has 8 queries, which lie 8 apart, and 16 items of each.
  template <class Visit>
  __device__ void each_cosine(const Visit& visit) {
#pragma unroll
    for (int query = 0; query < 2 * kWarpSquares; ++query) {
#pragma unroll
      for (int bit = 0; bit < 16; ++bit)
        visit(cosines_[query / 2][bit / 2][query % 2 * 2 + bit % 2], query, bit);
    }
  }

  __device__ void mark(int tile) {
    const int first_query = first_query_square() * kSquareSide + lane_index() / 4;
    const int first_bit = first_item_square() * kSquareSide + lane_index() % 4 * 16;
    const PackedTerms* terms = round_.items.terms + Offset{tile} * kTileRows + item_of_bit(first_bit);
    PackedTerms items[16];
#pragma unroll
    for (int bit = 0; bit < 16; bit += 2) {
      const float4 two = __ldg(reinterpret_cast<const float4*>(terms + item_of_bit(bit)));
      items[bit] = {two.x, two.y};
      items[bit + 1] = {two.z, two.w};
    }

    unsigned bits[2 * kWarpSquares] = {};
    each_cosine([&](float cosine, int query, int bit) {
      if (may_enter(cosine, storage_.terms[first_query + query * 8], items[bit])) bits[query] |= 1U << bit;
    });
#pragma unroll
    for (int query = 0; query < 2 * kWarpSquares; ++query) {
      if (bits[query] == 0) continue;
      const Offset row = Offset{query_tile_} * kTileRows + first_query + query * 8;
      uint4* cell = round_.bits + row * round_.tiles + (tile - round_.first_tile);
      reinterpret_cast<std::uint16_t*>(cell)[first_bit / 16] = static_cast<std::uint16_t>(bits[query]);
    }
  }

  const Round& round_;
  SiftStorage& storage_ = *dynamic_shared<SiftStorage>();
  int query_tile_;
  int first_tile_;
  int end_tile_;
  /// The first cell that this thread copies of each, and where it goes.
  const uint4* queries_ = first_cell(round_.queries, query_tile_);
  const uint4* items_ = first_cell(round_.items, first_tile_);
  std::uint32_t own_cell_ = ptx::shared_address(storage_.stages[0].queries + thread_index());
  /// Slices so far, and which of the queries' is next.
  int requested_ = 0;
  int query_slice_ = 0;
  /// By 16 queries and 8 items, as mma() has them. They start from kCosineError, and so end as upper bounds.
  float cosines_[kWarpSquares][2 * kWarpSquares][4];
};

/// Where shared memory holds two blocks, one has the tensor cores while the other compares.
__global__ __launch_bounds__(kSiftThreads, 2) void sift_tiles(const __grid_constant__ Round round,
                                                              int tiles_a_block) {
  Sifter(round, tiles_a_block).sift();
}

}  // namespace

void sift(const Round& round, cudaStream_t stream) {
  // A whole batch has about a tile of queries for each multiprocessor, and that holds two blocks.
  const int tiles_a_block = ceil_div(round.tiles, round_up(ceil_div(round.tiles, kMostTilesABlock), 2));
  const Offset blocks = Offset{round.queries.tiles} * ceil_div(round.tiles, tiles_a_block);
  launch("sifting items", sift_tiles, {blocks, kSiftThreads, sizeof(SiftStorage)}, stream, round,
         tiles_a_block);
}

}  // namespace halfstep::cuda
