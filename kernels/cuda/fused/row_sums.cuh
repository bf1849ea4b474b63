#pragma once

#include "kernels/cuda/fused/entry_ring.cuh"

namespace halfstep::cuda::fused {

/// Which entries of a step belong to the row, as masks over the two registers of a FragmentB.
/// The row is [begin, end), counted from the step's first entry, and has at least one entry in the step.
__device__ inline ptx::FragmentB entries_of_row(int begin, int end) {
  const std::uint32_t bits = ~0U << max(begin, 0) & ~(~0U << min(end, kStepEntries));
  const std::uint32_t even = bits << (7 - lane_index() % 4 * 2);
  const std::uint32_t odd = even >> 1U;
  return {{ptx::permute(even, odd, 0xcc88), ptx::permute(even, odd, 0xdd99)}};
}

/// The sums over a row's entries, in tensor-core accumulators and in the units of the table and the coefficients.
/// Warp w has factors [16 w, 16 w + 16) of each panel as its rows.
template <class Config>
struct RowSums {
  static constexpr int kPanels = Config::kPanels;
  static constexpr int kGramRegisters = Config::kWidth / 2;
  static constexpr int kRegisters = kPanels * kGramRegisters + 8;

  /// sum w y y'
  float gram[kPanels][kGramRegisters];
  /// Columns 4 p + {0, 1} add up to panel p's sum t y (explicit) or sum v y (implicit),
  /// and column 4 p + 2 is its sum y (explicit) or sum u w y (implicit).
  float sides[4];
  /// The products of the coefficients with each other.
  float scalars[4];

  /// Calls visit(register, number) for all of them.
  template <class Visit>
  __device__ void each(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < kPanels * kGramRegisters; ++i) visit(gram[i / kGramRegisters][i % kGramRegisters], i);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      visit(sides[i], kRegisters - 8 + i);
      visit(scalars[i], kRegisters - 4 + i);
    }
  }

  /// wgmma can overwrite the Gram matrix in a row's first step, which saves clearing it.
  template <TensorCores kTensorCores>
  __device__ void start_row() {
    each([](float& sum, int number) {
      if (kTensorCores == TensorCores::kMma || number >= kRegisters - 8) sum = 0;
    });
  }

  /// Adds kSteps steps of a tile, from its entry `first` on. [begin, end) is the row, counted from that entry.
  template <TensorCores kTensorCores, int kSteps>
  __device__ void add(const Tile& tile, int first, int begin, int end) {
    ptx::FragmentA weighted[kSteps][kPanels];
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int skip = step * kStepEntries;
      weigh(tile, first + skip, entries_of_row(step == 0 ? begin : 0, step == kSteps - 1 ? end - skip : kStepEntries),
            weighted[step]);
    }
    const std::uint32_t lines = tile.factors + first * kLineBytes;
    if constexpr (kTensorCores == TensorCores::kWgmma) {
      add_by_wgmma(weighted, lines, begin < 0);
    } else {
#pragma unroll
      for (int step = 0; step < kSteps; ++step) add_by_mma(weighted[step], lines + step * kStepEntries * kLineBytes);
    }
  }

 private:
  /// 16 factors by 16 entries: the transpose of chunks 2 block and 2 block + 1 of a step's lines.
  __device__ static ptx::FragmentA load_block(std::uint32_t lines, int block) {
    const int entry = lane_index() % 8 + lane_index() / 16 * 8;
    return ptx::load_transposed(lines + block / 4 * kPanelBytes + swizzled(entry, block * 2 + lane_index() / 8 % 2));
  }

  /// Loads this warp's factors of a step, times their weights, and adds the step to `sides` and `scalars`.
  /// Entries of other rows get the weight 0.
  __device__ void weigh(const Tile& tile, int first, const ptx::FragmentB& mask, ptx::FragmentA (&weighted)[kPanels]) {
    const int group = lane_index() / 4;
    const auto coefficient = [&](int plane) {
      const auto* at = tile.coefficients + (plane * kPlaneLength + first + lane_index() % 4 * 4);
      const uint2 pairs = *reinterpret_cast<const uint2*>(at);
      return ptx::FragmentB{{pairs.x & mask.r[0], pairs.y & mask.r[1]}};
    };
    const ptx::FragmentB coefficients = coefficient(group % kCoefficients);
    const auto only_if = [&](bool wanted) { return wanted ? coefficients : ptx::FragmentB{}; };
    ptx::mma(scalars, {{coefficients.r[0], 0, coefficients.r[1], 0}}, coefficients);

#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel) {
      const ptx::FragmentA y = load_block(tile.factors + first * kLineBytes + panel * kPanelBytes, warp_index());
      if constexpr (Config::kImplicit) {
        const ptx::FragmentB weights = coefficient(3);
#pragma unroll
        for (int i = 0; i < 4; ++i) weighted[panel].r[i] = ptx::multiply(y.r[i], weights.r[i / 2]);
        ptx::mma(sides, y, only_if(group == panel * kCoefficients));
        ptx::mma(sides, weighted[panel], only_if(group == panel * kCoefficients + 2));
      } else {
#pragma unroll
        for (int i = 0; i < 4; ++i) weighted[panel].r[i] = y.r[i] & mask.r[i / 2];
        ptx::mma(sides, y, only_if(group / kCoefficients == panel));
      }
    }
  }

  template <int kSteps>
  __device__ void add_by_wgmma(const ptx::FragmentA (&weighted)[kSteps][kPanels], std::uint32_t lines, bool row_started) {
    ptx::wgmma_begin();
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const std::uint64_t y = ptx::describe_matrix(lines + step * kStepEntries * kLineBytes, kPanelBytes);
#pragma unroll
      for (int panel = 0; panel < kPanels; ++panel) {
        ptx::wgmma<Config::kWidth>(gram[panel], weighted[step][panel], y, row_started || step > 0 ? 1 : 0);
      }
    }
    ptx::wgmma_finish();
    each([](float& sum, int number) {
      if (number < kRegisters - 8) ptx::pin(sum);
    });
  }

  __device__ void add_by_mma(const ptx::FragmentA (&weighted)[kPanels], std::uint32_t lines) {
#pragma unroll
    for (int block = 0; block < ceil_div(Config::kWidth, 16); ++block) {
      const ptx::FragmentA y = load_block(lines, block);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int column = block * 16 + half * 8;
#pragma unroll
        for (int panel = 0; panel < kPanels; ++panel) {
          if (column < Config::kWidth) ptx::mma(&gram[panel][column / 2], weighted[panel], {{y.r[half], y.r[half + 2]}});
        }
      }
    }
  }
};

}  // namespace halfstep::cuda::fused
