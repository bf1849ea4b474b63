#pragma once

#include "kernels/cuda/als/fused/entry_ring.cuh"

namespace halfstep::cuda::fused {

/// Which entries of a step belong to the row, as masks over the two registers of a FragmentB.
/// The row is [begin, end), counted from the step's first entry, and has at least one entry in the step.
__device__ inline ptx::FragmentB entries_of_row(int begin, int end) {
  const std::uint32_t bits = ~0U << max(begin, 0) & ~(~0U << min(end, kStepEntries));
  const std::uint32_t even = bits << (7 - lane_index() % 4 * 2);
  const std::uint32_t odd = even >> 1U;
  return {{ptx::permute(even, odd, 0xcc88), ptx::permute(even, odd, 0xdd99)}};
}

/// The sums over a row's entries, in tensor-core accumulators and in the units of the table and the
/// coefficients. Warp w has factors [16 w, 16 w + 16) of each panel as its rows.
template <class Config>
struct RowSums {
  static constexpr int kPanels = Config::kPanels;
  static constexpr int kGramRegisters = Config::kWidth / 2;
  static constexpr int kRegisters =
      kPanels * (kGramRegisters + 4) + 2 - Config::first_column(kPanels - 1) / 2;

  /// sum w y y'
  float gram[kPanels][kGramRegisters];
  /// sum w y c for each Coefficient c, as columns 0 to 2 and again as 4 to 6.
  float sides[kPanels][4];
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
    for (int i = 0; i < kPanels * 4; ++i) visit(sides[i / 4][i % 4]);
    visit(scalars.x);
    visit(scalars.y);
  }

  /// wgmma can overwrite the Gram matrix in a row's first step, which saves clearing it.
  template <TensorCores kTensorCores>
  __device__ void start_row() {
    const auto clear = [](float& sum) { sum = 0; };
    if constexpr (kTensorCores == TensorCores::kMma) each_of_gram(clear);
    each_beside_gram(clear);
  }

  /// Adds the part of a row that lies in a tile. [begin, end) is the row, counted from the tile's first
  /// entry. meanwhile() is called while the tensor cores work.
  template <TensorCores kTensorCores, class Meanwhile>
  __device__ void add(const Tile& tile, int begin, int end, const Meanwhile& meanwhile) {
    const int stop = min(end, kTileEntries);
    const float2 own =
        thread_index() >= begin && thread_index() < stop ? tile.terms->scalars[thread_index()] : float2{};
    add_steps<kTensorCores, kTileEntries / kStepEntries>(tile, max(begin, 0) & -kStepEntries, begin, stop,
                                                         meanwhile);
    scalars = {scalars.x + own.x, scalars.y + own.y};
  }

 private:
  __device__ static ptx::FragmentB load_fragment(const __half* step, std::uint32_t offset) {
    const uint2 pairs = *reinterpret_cast<const uint2*>(reinterpret_cast<const std::byte*>(step) + offset);
    return {{pairs.x, pairs.y}};
  }

  /// This warp's factors of a step, times their weights.
  __device__ static void load_weighted(const Tile& tile, int first, ptx::FragmentA (&weighted)[kPanels]) {
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel) {
      weighted[panel] =
          ptx::load_transposed(tile.factors + first * kLineBytes + panel * kPanelBytes + tile.own_block);
    }
    if constexpr (Config::kImplicit) {
      const ptx::FragmentB weights =
          load_fragment(&tile.terms->coefficients[kWeight][first], tile.own_coefficients % 32);
#pragma unroll
      for (int i = 0; i < kPanels * 4; ++i)
        weighted[i / 4].r[i % 4] = ptx::multiply(weighted[i / 4].r[i % 4], weights.r[i % 4 / 2]);
    }
  }

  __device__ static void keep_only(const ptx::FragmentB& mask, ptx::FragmentA (&weighted)[kPanels]) {
#pragma unroll
    for (int i = 0; i < kPanels * 4; ++i) weighted[i / 4].r[i % 4] &= mask.r[i % 4 / 2];
  }

  /// Adds the row's steps from the tile's entry `first` on, at most kSteps,
  /// with one wait for the tensor cores.
  template <TensorCores kTensorCores, int kSteps, class Meanwhile>
  __device__ void add_steps(const Tile& tile, int first, int begin, int end, const Meanwhile& meanwhile) {
    if constexpr (kSteps > 1) {
      if (first + (kSteps - 1) * kStepEntries >= end)
        return add_steps<kTensorCores, kSteps - 1>(tile, first, begin, end, meanwhile);
    }
    ptx::FragmentA weighted[kSteps][kPanels];
#pragma unroll
    for (int step = 0; step < kSteps; ++step)
      load_weighted(tile, first + step * kStepEntries, weighted[step]);
    const int last = first + (kSteps - 1) * kStepEntries;
    if (begin > first || end < last + kStepEntries) {
      if constexpr (kSteps > 1) keep_only(entries_of_row(begin - first, kStepEntries), weighted[0]);
      keep_only(entries_of_row(begin - last, end - last), weighted[kSteps - 1]);
    }

#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const ptx::FragmentB coefficients =
          load_fragment(&tile.terms->coefficients[0][first + step * kStepEntries], tile.own_coefficients);
#pragma unroll
      for (int panel = 0; panel < kPanels; ++panel)
        ptx::mma(sides[panel], weighted[step][panel], coefficients);
    }

    const std::uint32_t lines = tile.factors + first * kLineBytes;
    if constexpr (kTensorCores == TensorCores::kWgmma) ptx::wgmma_begin();
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if constexpr (kTensorCores == TensorCores::kWgmma) {
        add_by_wgmma(weighted[step], lines + step * kStepEntries * kLineBytes, step > 0 || begin < first);
      } else {
        add_by_mma(weighted[step], lines + step * kStepEntries * kLineBytes);
      }
    }
    if constexpr (kTensorCores == TensorCores::kWgmma) ptx::wgmma_commit();
    meanwhile();
    if constexpr (kTensorCores == TensorCores::kWgmma) {
      ptx::wgmma_wait();
      each_of_gram([](float& sum) { ptx::pin(sum); });
    }
  }

  __device__ void add_by_wgmma(const ptx::FragmentA (&weighted)[kPanels], std::uint32_t lines,
                               bool row_started) {
    const int accumulate = row_started ? 1 : 0;
    ptx::wgmma<Config::kWidth>(gram[0], weighted[0], ptx::describe_matrix(lines, kPanelBytes), accumulate);
    if constexpr (kPanels == 2) {
      constexpr int kFirst = Config::first_column(1);
      const std::uint64_t columns =
          ptx::describe_matrix(lines + kFirst / kPanelFactors * kPanelBytes, kPanelBytes);
      ptx::wgmma<Config::kWidth - kFirst>(&gram[1][kFirst / 2], weighted[1], columns, accumulate);
    }
  }

  __device__ void add_by_mma(const ptx::FragmentA (&weighted)[kPanels], std::uint32_t lines) {
#pragma unroll
    for (int block = 0; block < ceil_div(Config::kWidth, 16); ++block) {
      const ptx::FragmentA y = ptx::load_transposed(lines + block_offset(block));
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int column = block * 16 + half * 8;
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
