#pragma once

#include "kernels/cuda/als/fused/config.cuh"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda::fused {

/// What a tile holds beside its factors.
struct alignas(16) TileTerms {
  /// In fragment_order. The padding puts each kind into banks of its own.
  __half coefficients[kCoefficients][kTileEntries + 16];
  /// EntryTerms::target and EntryTerms::constant.
  float2 scalars[kTileEntries];
};

template <class Config>
struct RingStorage {
  alignas(1024) std::byte factors[Config::kStages][Config::kPanels * kPanelBytes];
  TileTerms terms[Config::kStages];
};

/// Where a lane points ldmatrix to, in a step's lines,
/// for the transpose of factors [16 block, 16 block + 16).
__device__ inline std::uint32_t block_offset(int block) {
  return block / 4 * kPanelBytes +
         swizzled(lane_index() % 8 + lane_index() / 16 * 8, block * 2 + lane_index() / 8 % 2);
}

struct Tile {
  std::uint32_t factors;
  const TileTerms* terms;
  /// block_offset() of this warp's block,
  /// and the byte at which this lane's fragment of the coefficients starts.
  std::uint32_t own_block;
  std::uint32_t own_coefficients;
};

/// Streams a segment's entries through shared memory a tile at a time, running on across the ends of rows.
///
/// Each eight lanes fetch one entry of every step, and lane i of the eight looks after that of step i % 4.
/// A tile passes three stations, one at each top_up(), so that no load is waited for: its columns are read;
/// its factors, values and biases are requested; its terms are written.
/// Past the segment's end, its last entry repeats.
template <class Config>
class EntryRing {
 public:
  __device__ EntryRing(RingStorage<Config>& storage, const FusedProblem& problem, const Segment& segment)
      : storage_(storage),
        problem_(problem),
        columns_(problem.entries.columns + segment.begin),
        values_(problem.entries.values + segment.begin),
        last_(static_cast<unsigned>(segment.end - segment.begin - 1)),
        column_(__ldcs(columns_ + own_entry_of(0))) {
    // Chunks past the last factor are never written, and must be 0.
    auto* chunks = reinterpret_cast<uint4*>(storage.factors);
    if (problem.solved.factors <= Config::kPanels * kPanelFactors - 8) {
      for (int i = thread_index(); i < static_cast<int>(sizeof(storage.factors) / sizeof(uint4));
           i += kThreads)
        chunks[i] = {};
      __syncthreads();
    }
#pragma unroll 1
    while (requested_ < Config::kStages - 1) refill();
  }

  EntryRing(const EntryRing&) = delete;
  EntryRing& operator=(const EntryRing&) = delete;
  __device__ ~EntryRing() { ptx::wait_for_copies<0>(); }

  /// Waits for the next tile. The whole block calls it, once done with the last tile and after top_up().
  template <TensorCores kTensorCores>
  __device__ void advance() {
    ptx::wait_for_copies<Config::kStages - 2>();
    if constexpr (kTensorCores == TensorCores::kWgmma) ptx::show_to_wgmma();
    __syncthreads();
    ++reached_;
  }

  /// Reuses the stage that advance() left, unless that is done. Call it while the tensor cores are busy.
  __device__ void top_up() {
    if (requested_ < reached_ + Config::kStages - 1) refill();
  }

  [[nodiscard]] __device__ Tile tile() const {
    const unsigned stage = (reached_ - 1) % Config::kStages;
    return {ptx::shared_address(storage_.factors[stage]), &storage_.terms[stage], own_block_,
            own_coefficients_};
  }

  /// Where the current tile ends, counted from the segment's first entry.
  [[nodiscard]] __device__ int tile_end() const { return static_cast<int>(reached_) * kTileEntries; }

 private:
  static constexpr int kPrefetchTiles = 4;

  __device__ static int own_entry() { return lane_index() % 4 * kStepEntries + thread_index() / 8; }
  [[nodiscard]] __device__ unsigned own_entry_of(unsigned tile) const {
    return min(tile * kTileEntries + own_entry(), last_);
  }

  __device__ void refill() {
    request_factors(ptx::shared_address(storage_.factors[requested_ % Config::kStages]));
    write_terms(storage_.terms[(requested_ + Config::kStages - 1) % Config::kStages]);
    value_ = __ldcs(values_ + own_entry_of(requested_));
    if (!Config::kImplicit && problem_.biased()) bias_ = __ldg(problem_.fixed_bias + column_);
    column_ = __ldcs(columns_ + own_entry_of(++requested_));
    // The fence in advance() waits for those loads, so they had better find their lines in L2.
    if (requested_ % kPrefetchTiles == 1 && thread_index() < kPrefetchTiles * 4) {
      const unsigned entry =
          min((requested_ + kPrefetchTiles) * kTileEntries + thread_index() / 2 * 32, last_);
      ptx::prefetch(thread_index() % 2 == 0 ? static_cast<const void*>(columns_ + entry) : values_ + entry);
    }
  }

  __device__ void request_factors(std::uint32_t tile) const {
    const int chunk = lane_index() % 8;
    const auto* table = static_cast<const std::byte*>(problem_.fixed.data) + Offset{chunk} * 16;
    const std::uint32_t line = tile + swizzled(thread_index() / 8, chunk);
    const bool in_last_panel = (Config::kPanels - 1) * kPanelFactors + chunk * 8 < problem_.solved.factors;
#pragma unroll
    for (int step = 0; step < kTileEntries / kStepEntries; ++step) {
      const auto column = static_cast<std::uint32_t>(__shfl_sync(kAllLanes, column_, step, 8));
      const std::byte* row =
          table + std::uint64_t{column} * static_cast<std::uint32_t>(problem_.solved.stride * 2);
#pragma unroll
      for (int panel = 0; panel < Config::kPanels; ++panel) {
        if (panel < Config::kPanels - 1 || in_last_panel) {
          ptx::copy_16_bytes(line + step * kStepEntries * kLineBytes + panel * kPanelBytes,
                             row + Offset{panel} * kLineBytes);
        }
      }
    }
    ptx::commit_copies();
  }

  __device__ void write_terms(TileTerms& terms) const {
    float target = value_ - bias_;
    float constant = target * target;
    float ratio = target;
    __half weight = __float2half(1);
    if constexpr (Config::kImplicit) {
      const float confidence = problem_.confidence_of(value_);
      const float exact = fabsf(confidence) - 1;
      weight = __float2half((fabsf(exact) < problem_.least_weight ? problem_.least_weight : exact) *
                            problem_.per_weight_unit);
      // A large confidence is rounded along with its weight, so that a perfect score stays at 1.
      const float rounded = __half2float(weight) * problem_.weight_unit;
      constant = target = confidence > 2 ? rounded + 1 : fmaxf(confidence, 0);
      ratio = quotient(target, rounded);
    }
    ratio *= problem_.per_ratio_unit;
    if (lane_index() % 8 >= 4) return;
    const int place = fragment_order(own_entry());
    terms.coefficients[kRatioHigh][place] = __float2half(ratio);
    terms.coefficients[kRatioLow][place] = __float2half(ratio - __half2float(__float2half(ratio)));
    terms.coefficients[kWeight][place] = weight;
    terms.scalars[own_entry()] = {target, constant};
  }

  RingStorage<Config>& storage_;
  const FusedProblem& problem_;
  const Index* columns_;
  const float* values_;
  unsigned last_;
  /// Tiles requested so far, and tiles advanced to.
  unsigned requested_ = 0;
  unsigned reached_ = 0;
  Index column_;
  float value_ = 0;
  float bias_ = 0;
  std::uint32_t own_block_ = held(block_offset(warp_index()));
  /// The fourth column of a fragment repeats the weights.
  std::uint32_t own_coefficients_ =
      held(min(lane_index() / 4 % 4, int{kWeight}) * sizeof(TileTerms::coefficients[0]) +
           lane_index() % 4 * sizeof(uint2));
};

}  // namespace halfstep::cuda::fused
