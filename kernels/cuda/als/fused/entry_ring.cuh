#pragma once

#include "kernels/cuda/als/fused/entry_stream.cuh"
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

/// Where a lane points ldmatrix to, in a step's lines, for the transpose of factors [16 sixteen, 16 sixteen +
/// 16). Each eight lanes name the lines of one 8 x 8 quarter: the first two quarters have entries 0 to 7, and
/// the odd ones the second cell.
__device__ inline std::uint32_t sixteen_offset(int sixteen) {
  constexpr int kSixteensAPanel = kPanelFactors / 16;
  const int entry = lane_index() / 16 * 8 + lane_index() % 8;
  const int cell = sixteen * 2 + lane_index() / 8 % 2;
  return sixteen / kSixteensAPanel * kPanelBytes + swizzled(entry, cell);
}

struct Tile {
  std::uint32_t factors;
  const TileTerms* terms;
  /// sixteen_offset() of this warp's factors.
  std::uint32_t own_factors;
  /// Where this lane's fragment of a step's coefficients starts, in bytes from its first.
  std::uint32_t own_coefficients;

  /// The same within one kind of coefficient.
  [[nodiscard]] __device__ std::uint32_t own_weights() const {
    return own_coefficients % (kStepEntries * sizeof(__half));
  }
};

/// Passes a run's EntryStream through shared memory a tile at a time, running on across the ends of rows.
///
/// Each eight lanes copy one line of every step, a cell each. Lane i of the eight also looks after the column
/// and the value of their entry in step i % 4. Each refill() moves three tiles on by one station, so that no
/// load is waited for:
///
///     tile t + 1    its columns are read, into column_
///     tile t        its lines are requested, and its values and biases are read, into value_ and bias_
///     tile t - 1    its terms are worked out from those, and written
template <class Config>
class EntryRing {
 public:
  __device__ EntryRing(RingStorage<Config>& storage, const FusedProblem& problem, const Run& run)
      : storage_(storage),
        problem_(problem),
        stream_(run),
        columns_(problem.entries.columns + run.first_entry),
        values_(problem.entries.values + run.first_entry),
        column_(__ldcs(columns_ + own_entry_of(0))) {
    // Cells past the last factor are never written, and must be 0.
    auto* cells = reinterpret_cast<uint4*>(storage.factors);
    if (problem.solved.factors <= Config::kPanels * kPanelFactors - kCellFactors) {
      for (int i = thread_index(); i < static_cast<int>(sizeof(storage.factors) / kCellBytes); i += kThreads)
        cells[i] = {};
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
    return {ptx::shared_address(storage_.factors[stage]), &storage_.terms[stage], own_factors_,
            own_coefficients_};
  }

  [[nodiscard]] __device__ const EntryStream<Config>& stream() const { return stream_; }
  /// The index in the stream at which the current tile ends.
  [[nodiscard]] __device__ int tile_end() const { return static_cast<int>(reached_) * kTileEntries; }

 private:
  __device__ static int own_cell() { return lane_index() % kLineCells; }
  __device__ static int own_line() { return thread_index() / kLineCells; }
  /// Within a tile.
  __device__ static int own_entry() { return lane_index() % kTileSteps * kStepEntries + own_line(); }
  [[nodiscard]] __device__ unsigned own_entry_of(unsigned tile) const {
    return stream_.entry_at(tile * kTileEntries + own_entry());
  }

  __device__ void refill() {
    request_lines(ptx::shared_address(storage_.factors[requested_ % Config::kStages]));
    write_terms(storage_.terms[(requested_ + Config::kStages - 1) % Config::kStages]);
    value_ = __ldcs(values_ + own_entry_of(requested_));
    if (!Config::kImplicit && problem_.biased()) bias_ = __ldg(problem_.fixed_bias + column_);
    column_ = __ldcs(columns_ + own_entry_of(++requested_));
    prefetch_entries();
  }

  /// The fence in advance() waits for the loads of columns and values, so they had better find them in L2.
  /// Every few tiles, a thread asks for each cache line of the few after the next few.
  __device__ void prefetch_entries() const {
    constexpr int kTiles = 4;
    constexpr int kEntriesACacheLine = 32;
    constexpr int kCacheLines = kTiles * kTileEntries / kEntriesACacheLine;
    if (requested_ % kTiles != 1 || thread_index() >= 2 * kCacheLines) return;
    const unsigned entry =
        stream_.entry_at((requested_ + kTiles) * kTileEntries + thread_index() / 2 * kEntriesACacheLine);
    ptx::prefetch(thread_index() % 2 == 0 ? static_cast<const void*>(columns_ + entry) : values_ + entry);
  }

  __device__ void request_lines(std::uint32_t tile) const {
    const auto* table = static_cast<const std::byte*>(problem_.fixed.data) + Offset{own_cell()} * kCellBytes;
    const auto row_bytes = static_cast<std::uint32_t>(problem_.solved.stride * sizeof(__half));
    const std::uint32_t cell = tile + swizzled(own_line(), own_cell());
    const bool in_last_panel =
        (Config::kPanels - 1) * kPanelFactors + own_cell() * kCellFactors < problem_.solved.factors;
#pragma unroll
    for (int step = 0; step < kTileSteps; ++step) {
      const auto column = static_cast<std::uint32_t>(__shfl_sync(kAllLanes, column_, step, kLineCells));
      const std::byte* row = table + std::uint64_t{column} * row_bytes;
#pragma unroll
      for (int panel = 0; panel < Config::kPanels; ++panel) {
        if (panel < Config::kPanels - 1 || in_last_panel)
          ptx::copy_16_bytes(cell + step * kStepEntries * kLineBytes + panel * kPanelBytes,
                             row + Offset{panel} * kLineBytes);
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
    if (own_cell() >= kTileSteps) return;  // the other four lanes have the same entries
    const int at = fragment_order(own_entry());
    terms.coefficients[kRatioHigh][at] = __float2half(ratio);
    terms.coefficients[kRatioLow][at] = __float2half(ratio - __half2float(__float2half(ratio)));
    terms.coefficients[kWeight][at] = weight;
    terms.scalars[own_entry()] = {target, constant};
  }

  RingStorage<Config>& storage_;
  const FusedProblem& problem_;
  EntryStream<Config> stream_;
  const Index* columns_;
  const float* values_;
  /// Tiles requested so far, and tiles advanced to.
  unsigned requested_ = 0;
  unsigned reached_ = 0;
  Index column_;
  float value_ = 0;
  float bias_ = 0;
  std::uint32_t own_factors_ = held(sixteen_offset(warp_index()));
  /// Column c of a fragment, which group c holds, is Coefficient c % 4. The fourth repeats the weights.
  std::uint32_t own_coefficients_ =
      held(min(lane_index() / 4 % 4, int{kWeight}) * sizeof(TileTerms::coefficients[0]) +
           lane_index() % 4 * sizeof(uint2));
};

}  // namespace halfstep::cuda::fused
