#pragma once

#include "kernels/cuda/als/fused/entry_ring.cuh"

namespace halfstep::cuda::fused {

/// Masks over the two registers of a FragmentB, which keep the first `count` entries of a step.
__device__ inline ptx::FragmentB first_entries(int count) {
  const auto of_pair = [&](int first) { return __funnelshift_lc(~0U, 0, 16 * max(count - first, 0)); };
  const int own = lane_index() % 4 * 2;
  return {{of_pair(own), of_pair(own + 8)}};
}

/// Where this thread's register i of a panel lies in that panel's rows of a matrix.
__device__ inline int row_of_register(int i) { return warp_index() * 16 + lane_index() / 4 + i % 4 / 2 * 8; }
__device__ inline int column_of_register(int i) { return i / 4 * 8 + lane_index() % 4 * 2 + i % 2; }

/// The four lanes of a group share four rows of a matrix, and each owns the component of one of them.
__device__ inline int own_component() {
  const int member = lane_index() % 4;
  return member / 2 * kPanelFactors + warp_index() * 16 + member % 2 * 8 + lane_index() / 4;
}

/// The sums over a row's entries, in tensor-core accumulators and in the units of the table and the
/// coefficients.
///
/// A step is two products with the same left operand, the step's 16 weighted table rows, transposed:
///
///     gram  += (w y)' [ y ]                    factors x factors
///     sides += (w y)' [ its coefficients ]     factors x 8
///
/// Warp w has rows [16 w, 16 w + 16) of each panel. Of each 8 columns of those, a lane has four registers:
/// columns 2 member and 2 member + 1 of row `group`, and then of row `group` + 8.
template <class Config>
struct RowSums {
  static constexpr int kPanels = Config::kPanels;
  static constexpr int kGramRegisters = Config::kWidth / 2;
  static constexpr int kSideRegisters = 4;
  static constexpr int kSkippedRegisters = Config::first_column(kPanels - 1) / 2;
  /// Of the three members below.
  static constexpr int kRegisters = kPanels * (kGramRegisters + kSideRegisters) + 2 - kSkippedRegisters;

  /// sum w y y'
  float gram[kPanels][kGramRegisters];
  /// sum w y c for each Coefficient c, as columns 0 to 2 and again as 4 to 6.
  float sides[kPanels][kSideRegisters];
  /// This thread's part of the sums of the targets and the constants, in their own units.
  float2 scalars;

  template <class Visit>
  __device__ void each_of_gram(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < kPanels * kGramRegisters; ++i) {
      if (i % kGramRegisters >= Config::first_column(i / kGramRegisters) / 2)
        visit(gram[i / kGramRegisters][i % kGramRegisters]);
    }
  }

  template <class Visit>
  __device__ void each_beside_gram(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < kPanels * kSideRegisters; ++i) visit(sides[i / kSideRegisters][i % kSideRegisters]);
    visit(scalars.x);
    visit(scalars.y);
  }

  /// The own_component() of sum t y and, for explicit feedback, of sum y.
  [[nodiscard]] __device__ float2 own_sides() const {
    const int member = lane_index() % 4;
    // Even members have the two parts of the ratio as their columns, and odd ones the weight, twice.
    const bool odd = member % 2 == 1;
    const auto of_own_panel = [&](int i) {
      return member < 2 ? sides[0][i] : kPanels > 1 ? sides[kPanels - 1][i] : 0;
    };
    const float upper_row = of_own_panel(0) + (odd ? 0 : of_own_panel(1));
    const float lower_row = of_own_panel(2) + (odd ? 0 : of_own_panel(3));
    const float other = from_partner(odd ? upper_row : lower_row, 1);
    return odd ? float2{other, lower_row} : float2{upper_row, other};
  }

  /// Adds a row's prior to this thread's scalars, and returns what it adds to the right side's
  /// own_component().
  __device__ float add_prior(const RowProblem& problem, Index row, float ridge) {
    if (problem.prior == nullptr) return 0;
    const float mean = own_component() < problem.solved.factors ? problem.prior_of(row, own_component()) : 0;
    const EntryTerms on_bias = thread_index() == 0 ? problem.pull_on_bias(row, ridge) : EntryTerms{};
    scalars = {scalars.x + on_bias.target, scalars.y + on_bias.constant + ridge * mean * mean};
    return ridge * mean;
  }

  /// wgmma can overwrite the Gram matrix in a row's first step, which saves clearing it.
  template <TensorCores kTensorCores>
  __device__ void start_row() {
    const auto clear = [](float& sum) { sum = 0; };
    if constexpr (kTensorCores == TensorCores::kMma) each_of_gram(clear);
    each_beside_gram(clear);
  }

  /// Adds the part of a row that lies in a tile. [begin, end) is the row, counted from the tile's first
  /// entry, and `begin` is whole steps. meanwhile() is called while the tensor cores work.
  template <TensorCores kTensorCores, class Meanwhile>
  __device__ void add(const Tile& tile, int begin, int end, const Meanwhile& meanwhile) {
    const int stop = min(end, kTileEntries);
    // Thread t adds the scalars of the row's entries t, t + 64, ..., wherever in its tile the row began.
    const int entry = (thread_index() + begin) & (kTileEntries - 1);
    const bool adds = thread_index() < kTileEntries && entry >= begin && entry < stop;
    const float2 own = adds ? tile.terms->scalars[entry] : float2{};
    add_steps<kTensorCores, kTileSteps>(tile, max(begin, 0), stop, begin < 0, meanwhile);
    scalars = {scalars.x + own.x, scalars.y + own.y};
  }

 private:
  /// This warp's 16 factors of each panel, by the 16 entries of a step.
  using Weighted = ptx::FragmentA[kPanels];

  __device__ static ptx::FragmentB load_fragment(const __half* step, std::uint32_t offset) {
    const uint2 pairs = *reinterpret_cast<const uint2*>(reinterpret_cast<const std::byte*>(step) + offset);
    return {{pairs.x, pairs.y}};
  }

  /// Calls visit(pair, of_entries) for each register, with the register of `entries` that has the same two
  /// entries.
  template <class Visit>
  __device__ static void by_entries(Weighted& weighted, const ptx::FragmentB& entries, const Visit& visit) {
#pragma unroll
    for (int i = 0; i < kPanels * 4; ++i) visit(weighted[i / 4].r[i % 4], entries.r[i % 4 / 2]);
  }

  __device__ static void load_weighted(const Tile& tile, int first, Weighted& weighted) {
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel)
      weighted[panel] =
          ptx::load_transposed(tile.factors + first * kLineBytes + panel * kPanelBytes + tile.own_factors);
    if constexpr (Config::kImplicit) {
      by_entries(weighted, load_fragment(&tile.terms->coefficients[kWeight][first], tile.own_weights()),
                 [](ptx::Pair& factors, ptx::Pair weights) { factors = ptx::multiply(factors, weights); });
    }
  }

  __device__ static void drop_padding(Weighted& weighted, int real_entries) {
    by_entries(weighted, first_entries(real_entries),
               [](ptx::Pair& factors, ptx::Pair mask) { factors &= mask; });
  }

  __device__ void add_to_sides(const Tile& tile, int first, const Weighted& weighted) {
    const ptx::FragmentB coefficients =
        load_fragment(&tile.terms->coefficients[0][first], tile.own_coefficients);
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel) ptx::mma(sides[panel], weighted[panel], coefficients);
  }

  /// Adds the tile's entries [first, end), which are at most kSteps steps, with one wait for the tensor
  /// cores. Registers can be indexed only by constants, so it calls itself until kSteps is just their number.
  template <TensorCores kTensorCores, int kSteps, class Meanwhile>
  __device__ void add_steps(const Tile& tile, int first, int end, bool row_started,
                            const Meanwhile& meanwhile) {
    const auto entry_of = [&](int step) { return first + step * kStepEntries; };
    if constexpr (kSteps > 1) {
      if (entry_of(kSteps - 1) >= end)
        return add_steps<kTensorCores, kSteps - 1>(tile, first, end, row_started, meanwhile);
    }
    Weighted weighted[kSteps];
#pragma unroll
    for (int step = 0; step < kSteps; ++step) load_weighted(tile, entry_of(step), weighted[step]);
    if (end < entry_of(kSteps)) drop_padding(weighted[kSteps - 1], end - entry_of(kSteps - 1));
#pragma unroll
    for (int step = 0; step < kSteps; ++step) add_to_sides(tile, entry_of(step), weighted[step]);

    const std::uint32_t lines = tile.factors + first * kLineBytes;
    if constexpr (kTensorCores == TensorCores::kWgmma) {
      ptx::wgmma_begin();
#pragma unroll
      for (int step = 0; step < kSteps; ++step)
        add_by_wgmma(weighted[step], lines + step * kStepEntries * kLineBytes, row_started || step > 0);
      ptx::wgmma_commit();
      meanwhile();
      ptx::wgmma_wait();
      each_of_gram([](float& sum) { ptx::pin(sum); });
    } else {
#pragma unroll
      for (int step = 0; step < kSteps; ++step)
        add_by_mma(weighted[step], lines + step * kStepEntries * kLineBytes);
      meanwhile();
    }
  }

  __device__ void add_by_wgmma(const Weighted& weighted, std::uint32_t lines, bool row_started) {
    const int accumulate = row_started ? 1 : 0;
    ptx::wgmma<Config::kWidth>(gram[0], weighted[0], ptx::describe_matrix(lines, kPanelBytes), accumulate);
    if constexpr (kPanels == 2) {
      constexpr int kFirst = Config::first_column(1);
      const std::uint64_t columns =
          ptx::describe_matrix(lines + kFirst / kPanelFactors * kPanelBytes, kPanelBytes);
      ptx::wgmma<Config::kWidth - kFirst>(&gram[1][kFirst / 2], weighted[1], columns, accumulate);
    }
  }

  __device__ void add_by_mma(const Weighted& weighted, std::uint32_t lines) {
#pragma unroll
    for (int sixteen = 0; sixteen < ceil_div(Config::kWidth, 16); ++sixteen) {
      const ptx::FragmentA y = ptx::load_transposed(lines + sixteen_offset(sixteen));
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int column = sixteen * 16 + half * 8;
#pragma unroll
        for (int panel = 0; panel < kPanels; ++panel) {
          if (column < Config::first_column(panel) || column >= Config::kWidth) continue;
          ptx::mma(&gram[panel][column / 2], weighted[panel], {{y.r[half], y.r[half + 2]}});
        }
      }
    }
  }
};

}  // namespace halfstep::cuda::fused
