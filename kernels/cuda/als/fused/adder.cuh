#pragma once

#include "kernels/cuda/als/fused/row_sums.cuh"

namespace halfstep::cuda::fused {

/// A team's end of its ring, which adds up a row's tiles on tensor cores.
///
/// A step is a product of the step's 16 weighted table rows, transposed, and its lines as they lie. wgmma
/// works on one step while the next one's left operand is loaded.
template <class Config>
class Adder {
 public:
  __device__ explicit Adder(TileRing<Config>& ring) : ring_(ring) {}

  /// Takes the next row or piece. after_tile() is called whenever a stage has been freed.
  template <class AfterTile>
  __device__ RowNotes add_row(RowSums<Config>& sums, const AfterTile& after_tile) {
    // wgmma can overwrite the sums in a row's first step. The sides are cleared all the same, which shows the
    // compiler that their registers are free during the solve.
    sums.each([](float& sum) { sum = 0; }, Config::kWgmma ? Config::kWidth : 0);
    wait_for_tile();
    const int entries = held(ring_.notes[place_.stage].left, 0);
    int left = entries;
    int stage_before = kNoStage;
    const auto free_stage_before = [&] {
      if (stage_before == kNoStage) return;
      ring_.emptied[stage_before].arrive();
      after_tile();
    };
    // If the loop could skip a step, the assembler would wait for every wgmma as soon as it is started.
    for (; left > kTileEntries; left -= kTileEntries) {
      add_tile(kTileEntries, stage_before != kNoStage, sums, free_stage_before);
      stage_before = place_.stage;
      place_.advance();
      wait_for_tile();
    }
    add_tile(left, stage_before != kNoStage, sums, free_stage_before);

    if constexpr (Config::kWgmma) {
      ptx::wgmma_wait<0>();
      sums.each([](float& sum) { ptx::pin(sum); });
    }
    const TileNotes<Config>& last = ring_.notes[place_.stage];
    RowNotes notes{static_cast<float>(entries)};
#pragma unroll
    for (const auto& [targets, constants] : last.totals) {
      notes.targets += targets;
      notes.constants += team_thread() == 0 ? constants : 0;
    }
    if constexpr (!Config::kPiece) notes.terms = last.terms;
    if constexpr (!Config::kPiece && !Config::kDescends)
      notes.x = last.start[own_component() % (Config::kPanels * kPanelFactors)];
    ring_.emptied[place_.stage].arrive();
    place_.advance();
    after_tile();
    return notes;
  }

 private:
  using Ring = TileRing<Config>;
  static constexpr int kPanels = Config::kPanels;
  static constexpr int kNoStage = -1;
  /// This warp's 16 factors of each panel, by the 16 entries of a step.
  using Weighted = ptx::FragmentA[kPanels];

  // A lane points ldmatrix to this entry of a step, and this factor of 16, for their transpose. Each eight
  // lanes name the lines of one 8 x 8 quarter.
  __device__ static int own_entry() { return lane_index() / 16 * 8 + lane_index() % 8; }
  __device__ static int own_factor() { return lane_index() / 8 % 2 * kCellFactors; }

  [[nodiscard]] __device__ std::uint32_t panels() const { return ptx::shared_address(ring_.panels); }
  [[nodiscard]] __device__ std::uint32_t lines_of(int step) const {
    return panels() + place_.stage * Ring::kStageBytes + step * kStepBytes;
  }

  __device__ void wait_for_tile() const {
    ring_.filled[place_.stage].wait(place_.parity);
    if constexpr (Config::kWgmma) ptx::show_to_wgmma();
  }

  __device__ void load_weighted(int step, Weighted& weighted) const {
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel)
      weighted[panel] = ptx::load_transposed(lines_of(step) + panel * kPanelBytes + own_cell_);
    if constexpr (Config::kImplicit) {
      const uint2 weights = *reinterpret_cast<const uint2*>(ring_.notes[place_.stage].weights +
                                                            step * kStepEntries + lane_index() % 4 * 4);
#pragma unroll
      for (int i = 0; i < kPanels * 4; ++i) {
        ptx::Pair& pair = weighted[i / 4].r[i % 4];
        pair = ptx::multiply(pair, i % 4 < 2 ? weights.x : weights.y);
      }
    }
  }

  /// Calls done_with_last() once nothing reads the tile before.
  template <class DoneWithLast>
  __device__ void add_tile(int entries, bool row_started, RowSums<Config>& sums,
                           const DoneWithLast& done_with_last) const {
    add_step(0, row_started, sums);
    done_with_last();
#pragma unroll
    for (int step = 1; step < kTileSteps; ++step) {
      if (step * kStepEntries >= entries) break;
      add_step(step, true, sums);
    }
  }

  __device__ void add_step(int step, bool row_started, RowSums<Config>& sums) const {
    Weighted weighted;
    if constexpr (!Config::kSharedOperands) load_weighted(step, weighted);
    if constexpr (Config::kWgmma) {
      ptx::wgmma_begin();
      add_by_wgmma<0>(step, weighted, row_started, sums);
      if constexpr (kPanels == 2) add_by_wgmma<1>(step, weighted, row_started, sums);
      ptx::wgmma_commit();
      // The step before then frees its registers, or its stage.
      if (!Config::kSharedOperands || step == 0) ptx::wgmma_wait<1>();
    } else {
      add_by_mma(step, weighted, sums);
    }
  }

  /// Adds a panel's columns from kFirst on. One instruction reaches two panels, however far apart.
  template <int kPanel, int kFirst = Config::first_column(kPanel)>
  __device__ void add_by_wgmma(int step, const Weighted& weighted, bool row_started,
                               RowSums<Config>& sums) const {
    constexpr int kLeft = RowSums<Config>::kColumns - kFirst;
    constexpr int kColumns = kLeft > 2 * kPanelFactors ? kPanelFactors : kLeft;
    const auto lines_from = [&](int factor, bool to_coefficients) {
      const std::uint32_t panel = Ring::cell_at(place_.stage, 0, factor);
      return ptx::SharedMatrix(panels() + panel,
                               to_coefficients ? Ring::coefficients_at(place_.stage, 0) - panel : kPanelBytes)
          .descriptor(step * kStepBytes);
    };
    const auto multiply = [&](const auto& left) {
      ptx::wgmma<kColumns>(sums.panels[kPanel] + kFirst / 2, left,
                           lines_from(kFirst, Ring::kFullLines && kColumns == kLeft), row_started ? 1 : 0);
    };
    if constexpr (!Config::kSharedOperands) {
      multiply(weighted[kPanel]);
    } else {
      multiply(lines_from(kPanel * kPanelFactors, false));
    }
    if constexpr (kColumns < kLeft)
      add_by_wgmma<kPanel, kFirst + kColumns>(step, weighted, row_started, sums);
  }

  __device__ void add_by_mma(int step, const Weighted& weighted, RowSums<Config>& sums) const {
#pragma unroll
    for (int first = 0; first < RowSums<Config>::kColumns; first += 16) {
      const int entry = step * kStepEntries + own_entry();
      const ptx::FragmentA y = ptx::load_transposed(
          panels() + (first < Config::kWidth ? Ring::cell_at(place_.stage, entry, first + own_factor())
                                             : Ring::coefficients_at(place_.stage, entry)));
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int column = first + half * 8;
#pragma unroll
        for (int panel = 0; panel < kPanels; ++panel) {
          if (column < Config::first_column(panel) || column >= RowSums<Config>::kColumns) continue;
          ptx::mma(&sums.panels[panel][column / 2], weighted[panel], {{y.r[half], y.r[half + 2]}});
        }
      }
    }
  }

  Ring& ring_;
  RingPlace<Config> place_;
  std::uint32_t own_cell_ = held(Ring::cell_at(0, own_entry(), team_warp() * 16 + own_factor()));
};

}  // namespace halfstep::cuda::fused
