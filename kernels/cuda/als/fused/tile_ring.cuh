#pragma once

// The ring in shared memory through which a Feeder passes tiles to its team, on across the ends of rows.

#include "kernels/cuda/als/fused/config.cuh"

namespace halfstep::cuda::fused {

/// What a row's solver needs beside the tensor cores' sums. Each thread of the team has one.
struct RowNotes {
  float entries;
  /// The start's own_component(), for CG.
  float x;
  RowTerms terms;
  /// The sum of EntryTerms::target for explicit feedback, and this thread's part of that of the constants.
  float targets;
  float constants;
};

template <class Config>
struct alignas(16) TileNotes {
  /// In fragment_order.
  __half weights[kTileEntries];
  /// The rest but `left` comes with a row's last tile.
  float start[Config::kPanels * kPanelFactors];
  RowTerms terms;
  /// Of the targets and of the constants, over the entries of each feeder.
  float totals[Config::kFeeders][2];
  /// The row's entries from this tile's first on.
  int left;
};

template <class Config>
struct alignas(1024) TileRing {
  static constexpr int kStageBytes = Config::kPanels * kPanelBytes;
  /// An entry's coefficients are the cell after its factors. If those fill their lines, the stages share one
  /// more panel for them, with a cell of each line for each.
  static constexpr bool kFullLines = Config::kWidth % kPanelFactors == 0;
  static_assert(Config::kStages <= kLineCells);

  std::byte panels[Config::kStages * kStageBytes + (kFullLines ? kPanelBytes : 0)];
  TileNotes<Config> notes[Config::kStages];
  ptx::Mbarrier filled[Config::kStages];
  ptx::Mbarrier emptied[Config::kStages];

  /// One thread calls it, and the block then synchronises.
  __device__ void open() {
    for (int stage = 0; stage < Config::kStages; ++stage) {
      // Each lane of a feeder arrives for its copies, and once more for its stores.
      filled[stage].set_count(2 * kWarpSize * Config::kFeeders);
      emptied[stage].set_count(kTeamThreads);
    }
  }

  /// These two count from `panels`.
  __device__ static std::uint32_t cell_at(int stage, int entry, int factor) {
    return stage * kStageBytes + factor / kPanelFactors * kPanelBytes +
           swizzled(entry, factor / kCellFactors);
  }
  __device__ static std::uint32_t coefficients_at(int stage, int entry) {
    return kFullLines ? Config::kStages * kStageBytes + swizzled(entry, stage)
                      : cell_at(stage, entry, Config::kWidth);
  }
};

template <class Config>
struct RingPlace {
  int stage = 0;
  /// Of the number of times that it has been round.
  unsigned parity = 0;

  __device__ void advance() {
    const bool round = stage == Config::kStages - 1;
    stage = round ? 0 : stage + 1;
    parity ^= round ? 1 : 0;
  }
};

}  // namespace halfstep::cuda::fused
