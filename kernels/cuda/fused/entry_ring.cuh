#pragma once

#include "kernels/cuda/fused/config.cuh"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda::fused {

/// The padding puts the four planes of coefficients into different banks.
inline constexpr int kPlaneLength = kTileEntries + 16;

template <class Config>
struct RingStorage {
  alignas(1024) std::byte factors[Config::kStages][Config::kPanels * kPanelBytes];
  __half coefficients[Config::kStages][kCoefficients][kPlaneLength];
};

struct Tile {
  std::uint32_t factors;
  const __half* coefficients;
};

/// Streams a segment's entries through shared memory a tile at a time, running on across the ends of rows.
///
/// Warp w fetches entries [16 w, 16 w + 16) of each tile. A tile passes three stations, one at each advance(),
/// so that no load is waited for: its columns and values are read; its factors and biases are requested;
/// its coefficients are written. Past the segment's end a tile keeps old contents, which are finite.
template <class Config>
class EntryRing {
 public:
  __device__ EntryRing(RingStorage<Config>& storage, const FusedProblem& problem, const Segment& segment)
      : storage_(storage),
        problem_(problem),
        first_(segment.begin),
        count_(static_cast<int>(segment.end - segment.begin)),
        next_(warp_index() * kStepEntries + lane_index() % kStepEntries) {
    read_entry();
    auto* words = reinterpret_cast<uint4*>(&storage);
    for (int i = thread_index(); i < static_cast<int>(sizeof(storage) / sizeof(uint4)); i += kThreads) words[i] = {};
    __syncthreads();
    for (int stage = 0; stage < Config::kStages - 1; ++stage) refill(stage);
  }

  /// Waits for the next tile. The whole block calls it, once done with the last tile.
  template <TensorCores kTensorCores>
  __device__ void advance() {
    ptx::wait_for_copies<Config::kStages - 2>();
    if constexpr (kTensorCores == TensorCores::kWgmma) ptx::show_to_wgmma();
    __syncthreads();
    refill(stage_);
    stage_ = stage_ + 1 == Config::kStages ? 0 : stage_ + 1;
  }

  [[nodiscard]] __device__ Tile tile() const {
    return {ptx::shared_address(storage_.factors[stage_]), storage_.coefficients[stage_][0]};
  }

 private:
  __device__ void refill(int stage) {
    write_coefficients(stage == 0 ? Config::kStages - 1 : stage - 1);
    request_factors(stage);
    waiting_value_ = value_;
    if (!Config::kImplicit && problem_.biased()) waiting_bias_ = __ldg(problem_.fixed_bias + max(column_, 0));
    read_entry();
  }

  __device__ void read_entry() {
    column_ = -1;
    if (next_ < count_) {
      column_ = __ldcs(problem_.entries.columns + first_ + next_);
      value_ = __ldcs(problem_.entries.values + first_ + next_);
    }
    next_ += kTileEntries;
  }

  /// Eight lanes copy a line, so an instruction touches four lines of the table.
  __device__ void request_factors(int stage) {
    const int chunk = lane_index() % 8;
    const __half* table = static_cast<const __half*>(problem_.fixed.data) + Offset{chunk} * 8;
    const std::uint32_t tile = ptx::shared_address(storage_.factors[stage]);
#pragma unroll
    for (int round = 0; round < kStepEntries / 4; ++round) {
      const int entry = round * 4 + lane_index() / 8;
      const Index column = from_lane(column_, entry);
      const __half* row = table + Offset{column} * problem_.solved.stride;
      const std::uint32_t line = tile + swizzled(warp_index() * kStepEntries + entry, chunk);
#pragma unroll
      for (int panel = 0; panel < Config::kPanels; ++panel) {
        if (column >= 0 && panel * kPanelFactors + chunk * 8 < problem_.solved.factors) {
          ptx::copy_16_bytes(line + panel * kPanelBytes, row + Offset{panel} * kPanelFactors);
        }
      }
    }
    ptx::commit_copies();
  }

  /// Two lanes hold each entry. The lower one writes its first two coefficients and the upper one the others.
  __device__ void write_coefficients(int stage) {
    const bool upper = lane_index() >= kStepEntries;
    float first = 0;
    float second = 0;
    if constexpr (Config::kImplicit) {
      const float weight = fabsf(waiting_value_) - 1;
      const bool through_weight = waiting_value_ > 2;
      const float v = through_weight ? 1 : fmaxf(waiting_value_, 0);
      first = upper ? static_cast<float>(through_weight) : v;
      second = upper ? weight * problem_.per_coefficient_unit : 1;
    } else {
      const float target = (waiting_value_ - waiting_bias_) * problem_.per_coefficient_unit;
      first = upper ? 1 : target;
      second = upper ? 0 : target - __half2float(__float2half(target));
    }
    const int place = warp_index() * kStepEntries + fragment_order(lane_index() % kStepEntries);
    storage_.coefficients[stage][upper ? 2 : 0][place] = __float2half(first);
    storage_.coefficients[stage][upper ? 3 : 1][place] = __float2half(second);
  }

  RingStorage<Config>& storage_;
  const FusedProblem& problem_;
  Offset first_;
  int count_;
  int next_;
  int stage_ = Config::kStages - 1;
  Index column_ = -1;
  float value_ = 0;
  float waiting_value_ = 0;
  float waiting_bias_ = 0;
};

}  // namespace halfstep::cuda::fused
