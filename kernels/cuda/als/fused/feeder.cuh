#pragma once

#include "kernels/cuda/als/fused/tile_ring.cuh"

namespace halfstep::cuda::fused {

/// A warp that fills a team's ring with the entries of a run, or one of two that each take half of every
/// tile. A row is filled up with lines of zeros to a multiple of 32 entries.
///
/// While wgmma keeps the shared memory busy, each of its instructions takes several times as long as usual,
/// so they are few, and a tile's entries are loaded a tile ahead.
template <class Config>
class Feeder {
 public:
  /// `number` is its own among the team's feeders.
  __device__ Feeder(TileRing<Config>& ring, const FusedProblem& problem, const FusedPlan& plan, Run run,
                    int number)
      : ring_(ring),
        problem_(problem),
        pieces_(plan.pieces),
        number_(Config::kFeeders > 1 ? number : 0),
        run_(run) {
    if (done()) return;
    if constexpr (!Config::kPiece) {
      at_ = problem.entries.offsets[run.begin];
      load_row_ends(run.begin);
    }
    begin_row();
    load_entries();
  }

  [[nodiscard]] __device__ bool done() const { return run_.begin == run_.end; }

  /// Waits for the next stage to be free, and fills it. Meanwhile the entries of the tile after it arrive.
  __device__ void feed() {
    const Entries own = upcoming_;
    const int left = left_;
    const Index row = run_.begin;
    float biases[kHalves] = {};
#pragma unroll
    for (int i = 0; i < kHalves; ++i) {
      if (!Config::kImplicit && problem_.biased()) biases[i] = __ldg(problem_.fixed_bias + own.columns[i]);
    }
    move_on();

    ring_.emptied[place_.stage].wait(place_.parity ^ 1);
    TileNotes<Config>& notes = ring_.notes[place_.stage];
    if (left >= kTileEntries) {
#pragma unroll
      for (int i = 0; i < kHalves; ++i) request_lines(i, own.columns[i], kTileEntries, true);
    } else {
#pragma unroll
      for (int i = 0; i < kHalves; ++i) {
        if (first_of(i) < left) request_lines(i, own.columns[i], left, false);
      }
    }
    const bool last = left <= kTileEntries;
    if (!Config::kPiece && last && number_ == 0) request_start(row, notes);
    ring_.filled[place_.stage].arrive_after_copies();

#pragma unroll
    for (int i = 0; i < kHalves; ++i)
      write_terms(first_of(i) + lane_, own.values[i] - biases[i], left, notes);
    if (last) write_totals(notes);
    if (lane_ == 0 && number_ == 0) notes.left = left;
    ring_.filled[place_.stage].arrive();
    place_.advance();
  }

 private:
  /// Of a tile, that it takes. A lane looks after one entry of each.
  static constexpr int kHalves = kTileEntries / kWarpSize / Config::kFeeders;

  struct Entries {
    std::uint32_t columns[kHalves];
    float values[kHalves];
  };

  [[nodiscard]] __device__ int first_of(int half) const { return (number_ + half) * kWarpSize; }

  /// Only the first lane's is used, but a load that all lanes share would be waited for at once.
  __device__ void load_row_ends(Index first) {
    row_ends_ = static_cast<unsigned>(problem_.entries.offsets[first + min(1 + lane_, run_.end - first)]);
  }

  __device__ void begin_row() {
    if constexpr (Config::kPiece) {
      at_ = pieces_[run_.begin].first_entry;
      left_ = pieces_[run_.begin].length;
    } else {
      left_ = static_cast<int>(from_lane(row_ends_, 0) - static_cast<unsigned>(at_));
      load_row_ends(run_.begin + 1);
    }
  }

  __device__ void load_entries() {
#pragma unroll
    for (int i = 0; i < kHalves; ++i) {
      const int entry = min(first_of(i) + lane_, left_ - 1);
      upcoming_.columns[i] = __ldcs(problem_.entries.columns + at_ + entry);
      upcoming_.values[i] = __ldcs(problem_.entries.values + at_ + entry);
    }
  }

  __device__ void move_on() {
    at_ += min(left_, kTileEntries);
    left_ -= kTileEntries;
    if (left_ <= 0 && ++run_.begin < run_.end) begin_row();
    if (left_ > 0) load_entries();
  }

  /// Each eight lanes copy the lines of their own eight entries, a cell each.
  __device__ void request_lines(int half, std::uint32_t own_column, int left, bool whole_tile) const {
    const int first = first_of(half) + (lane_ & -kLineCells);
    const int factor = (lane_ & (kLineCells - 1)) * kCellFactors;
    const std::uint32_t row_bytes = problem_.row_bytes;
    const std::uint32_t first_cell =
        ptx::shared_address(ring_.panels) + place_.stage * TileRing<Config>::kStageBytes + own_cell_;
    const std::byte* rows[kLineCells];
#pragma unroll
    for (int line = 0; line < kLineCells; ++line)
      // NOLINTNEXTLINE(performance-no-int-to-ptr): only an integer passes through a shuffle
      rows[line] = reinterpret_cast<const std::byte*>(
          table_ + std::uint64_t{__shfl_sync(kAllLanes, own_column, line, kLineCells)} * row_bytes);
#pragma unroll
    for (int line = 0; line < kLineCells; ++line) {
      const std::uint32_t cell = (first_cell ^ swizzled(line, 0)) + half * kWarpSize * kLineBytes;
#pragma unroll
      for (int panel = 0; panel < Config::kPanels; ++panel) {
        const int own = panel * kPanelFactors + factor;
        const bool in_table = panel < Config::kPanels - 1 || own < problem_.solved.factors;
        ptx::copy_16_bytes_or_clear(cell + panel * kPanelBytes, rows[line] + Offset{panel} * kLineBytes,
                                    in_table && (whole_tile || line < left - first), own < Config::kWidth);
      }
    }
  }

  __device__ void request_start(Index row, TileNotes<Config>& notes) const {
    const int factor = lane_ * 4;
    if (!Config::kDescends && factor < problem_.solved.factors)
      ptx::copy_16_bytes(ptx::shared_address(notes.start + factor), problem_.solved[row] + factor);
    if (lane_ == 0) ptx::copy_8_bytes(ptx::shared_address(&notes.terms), problem_.terms + row);
  }

  /// An entry's coefficients are t / w in a high and a low part, and its weight w twice, and then all that
  /// again. The right side, sum (t / w) (w y), is then made of the same rounded products w y as the matrix,
  /// so that their rounding scales the entry's error and not its weight.
  __device__ void write_terms(int entry, float value, int left, TileNotes<Config>& notes) {
    // Past the row's end, `value` is its last again, which the lines of zeros cancel.
    float ratio = value;
    __half weight = __float2half(1);
    if constexpr (Config::kImplicit) {
      const float confidence = problem_.confidence_of(value);
      const float exact = fabsf(confidence) - 1;
      weight = __float2half((fabsf(exact) < problem_.least_weight ? problem_.least_weight : exact) *
                            problem_.per_weight_unit);
      // A large confidence is rounded along with its weight, so that a perfect score stays at 1.
      const float rounded = __half2float(weight) * problem_.weight_unit;
      const float target = confidence > 2 ? rounded + 1 : fmaxf(confidence, 0);
      ratio = quotient(target, rounded);
      if (entry < left) constants_ += target;
      notes.weights[own_weight_ + entry - lane_] = weight;
    } else if (entry < left) {
      targets_ += value;
      constants_ += value * value;
    }
    ratio *= problem_.per_ratio_unit;
    const ptx::Pair ratios = ptx::narrow({ratio, ratio - __half2float(__float2half(ratio))});
    const ptx::Pair weights = __half_as_ushort(weight) * 0x10001U;
    *reinterpret_cast<uint4*>(ring_.panels + TileRing<Config>::coefficients_at(place_.stage, entry)) = {
        ratios, weights, ratios, weights};
  }

  __device__ void write_totals(TileNotes<Config>& notes) {
    const float total = lane_sum<2>(transposed_sum({targets_, constants_}));
    if (lane_ < 2) notes.totals[number_][lane_] = total;
    targets_ = constants_ = 0;
  }

  TileRing<Config>& ring_;
  const FusedProblem& problem_;
  const LongPiece* pieces_;
  int number_;
  int lane_ = held(lane_index()) & (kWarpSize - 1);
  /// This lane's cell: of the table's first row, and of its first line in the first stage.
  std::uintptr_t table_ =
      held(reinterpret_cast<std::uintptr_t>(problem_.fixed.data) + lane_ % kLineCells * kCellBytes);
  std::uint32_t own_cell_ = held(swizzled(first_of(0) + (lane_ & -kLineCells), lane_));
  int own_weight_ = held(fragment_order(lane_));
  RingPlace<Config> place_;
  /// From the row of the next tile on. That tile starts at entry at_, from which its row has left_ entries.
  Run run_;
  Offset at_ = 0;
  int left_ = 0;
  /// The low bits of where the row after that one ends.
  unsigned row_ends_ = 0;
  Entries upcoming_{};
  /// This lane's part of the sums over the row.
  float targets_ = 0;
  float constants_ = 0;
};

}  // namespace halfstep::cuda::fused
