// The passes of split CG. A warp takes a piece of a row, with each table row spread over its lanes in cells
// of 16 bytes. It needs neither shared memory nor a barrier, so all that it waits for is the gathering.

#include "kernels/cuda/als/wave.hpp"
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kPassThreads = 4 * kWarpSize;

/// A lane holds kCellsALane cells of each table row. The pass adds up the RowSums in [kFirst, kEnd).
template <class TableElement, int kCellsALane, Pass kKind, int kFirst, int kEnd>
struct PassShape {
  using Element = TableElement;
  static constexpr Pass kPass = kKind;
  static constexpr int kFirstSum = kFirst;
  static constexpr int kEndSum = kEnd;
  static constexpr bool kScores = kFirst == kScaledRows;

  static constexpr int kCells = kCellsALane;
  static constexpr int kCellFactors = sizeof(uint4) / sizeof(Element);
  static constexpr int kLaneFactors = kCells * kCellFactors;
  /// The entries in flight: enough for each lane to await eight cells.
  static constexpr int kGroup = std::max(8 / kCells, 1);
  /// The registers of v, the sums, the group's widened rows, and about 16 more.
  static constexpr int kRegisters = kLaneFactors * (1 + kEnd - kFirst + kGroup) + 16;
  /// Whether the next group is loaded while one is worked on. That takes 40 more, and pays only in
  /// the start, which has the most to work out.
  static constexpr bool kLoadsAhead = kKind == Pass::kStart && kRegisters <= 192;
  static constexpr int kBlocksAtOnce = std::clamp(512 / (kRegisters + (kLoadsAhead ? 40 : 0)), 2, 4);
};

template <class Shape>
class PiecePass {
 public:
  __device__ PiecePass(const RowProblem& problem, const float* v, float bias)
      : problem_(problem), bias_(bias) {
    if constexpr (Shape::kScores) {
      each_four([&](int i, int factor) {
        const float4 four = __ldg(reinterpret_cast<const float4*>(v + factor));
        const float unit = problem.fixed.unit;
        v_[i] = unit * four.x, v_[i + 1] = unit * four.y, v_[i + 2] = unit * four.z,
        v_[i + 3] = unit * four.w;
      });
    }
  }

  /// It takes 32 entries at a time. Lane i reads the i-th for the warp, and any lane past them adds nothing.
  __device__ void add(Offset first, int left) {
    const auto own_entry = [&](int ahead) { return first + min(ahead + lane_index(), left - 1); };
    Index column = __ldcs(problem_.entries.columns + own_entry(0));
    Cells stored[kGroup];
    if constexpr (Shape::kLoadsAhead) load_group(column, 0, stored);
#pragma unroll 1
    for (; left > 0; first += kWarpSize, left -= kWarpSize) {
      const Index next_column = __ldcs(problem_.entries.columns + own_entry(kWarpSize));
      const auto own =
          lane_index() < left ? PassEntry<Shape::kPass>(problem_, own_entry(0)) : PassEntry<Shape::kPass>();
      float own_score = 0;
#pragma unroll 1
      for (int at = 0; at < min(left, kWarpSize); at += kGroup) {
        if constexpr (!Shape::kLoadsAhead) load_group(column, at, stored);
        Widened y[kGroup];
#pragma unroll
        for (int i = 0; i < kGroup * Shape::kLaneFactors; ++i)
          y[i / Shape::kLaneFactors][i % Shape::kLaneFactors] =
              factor_of(stored[i / Shape::kLaneFactors], i % Shape::kLaneFactors);
        if (const int next = at + kGroup; Shape::kLoadsAhead && next < left)
          load_group(next < kWarpSize ? column : next_column, next, stored);

        const float score = Shape::kScores ? score_of(y) : 0;
        if (lane_index() >= at) own_score = score;
#pragma unroll
        for (int e = 0; e < kGroup; ++e) {
          if constexpr (has(kScaledRows)) add_scaled(from_lane(own.scale(score), at + e), y[e], kScaledRows);
          if constexpr (has(kRightSide)) add_scaled(from_lane(own.terms.target, at + e), y[e], kRightSide);
          if constexpr (has(kPlainRows)) add_scaled(at + e < left ? 1 : 0, y[e], kPlainRows);
        }
      }
      scalars_ += own.scalars(own_score);
      column = next_column;
    }
  }

  /// `place` is the piece's among the wave's.
  __device__ void store(const Wave& wave, Index place) const {
#pragma unroll
    for (int sum = Shape::kFirstSum; sum < Shape::kEndSum; ++sum) {
      each_four([&](int i, int factor) {
        const float* own = sums_[sum] + i;
        const float unit = problem_.fixed.unit;
        ptx::store_streaming(wave.sums[sum][place] + factor,
                             {unit * own[0], unit * own[1], unit * own[2], unit * own[3]});
      });
    }
    if constexpr (Shape::kScores) {
      const float total = lane_sum<4>(transposed_sum(scalars_));
      if (lane_index() < 4) reinterpret_cast<float*>(wave.scalars + place)[lane_index()] = total;
    }
  }

 private:
  static constexpr int kGroup = Shape::kGroup;
  /// A lane's part of a table row, as it is stored.
  using Cells = std::uint32_t[4 * Shape::kCells];
  using Widened = float[Shape::kLaneFactors];

  static constexpr bool has(int sum) { return sum >= Shape::kFirstSum ? sum < Shape::kEndSum : false; }

  __device__ static int first_factor(int cell) {
    return (cell * kWarpSize + lane_index()) * Shape::kCellFactors;
  }

  __device__ static float factor_of(const Cells& y, int i) {
    if constexpr (Shape::kCellFactors == 4) return __uint_as_float(y[i]);
    return i % 2 == 0 ? ptx::widen(y[i / 2]).x : ptx::widen(y[i / 2]).y;
  }

  /// Calls visit(i, factor) for this lane's numbers i to i + 3, which are the row's from `factor` on.
  template <class Visit>
  __device__ void each_four(const Visit& visit) const {
#pragma unroll
    for (int i = 0; i < Shape::kLaneFactors; i += 4) {
      const int first = first_factor(i / Shape::kCellFactors);
      if (first < problem_.solved.stride) visit(i, first + i % Shape::kCellFactors);
    }
  }

  /// A lane past the row's end reads its last cell again: its part of v is 0, and its sums are not stored.
  __device__ void load_row(Index column, Cells& y) const {
    const auto row_bytes =
        static_cast<std::uint32_t>(problem_.solved.stride * sizeof(typename Shape::Element));
    const int last = static_cast<int>(row_bytes / sizeof(uint4)) - 1;
    const int own = min(lane_index(), last);
    const auto* of_first_row =
        reinterpret_cast<const std::byte*>(static_cast<const uint4*>(problem_.fixed.data) + own);
    const auto* cells = reinterpret_cast<const uint4*>(
        of_first_row + std::uint64_t{static_cast<std::uint32_t>(column)} * row_bytes);
#pragma unroll
    for (int cell = 0; cell < Shape::kCells; ++cell) {
      // Every row fills the first half, or a narrower kernel would have it.
      const uint4 bits =
          __ldg(cells + (2 * cell < Shape::kCells ? cell * kWarpSize : min(cell * kWarpSize, last - own)));
      y[4 * cell] = bits.x, y[4 * cell + 1] = bits.y, y[4 * cell + 2] = bits.z, y[4 * cell + 3] = bits.w;
    }
  }

  /// The rows of the columns that the lanes from `lane` % 32 on have.
  __device__ void load_group(Index column, int lane, Cells (&group)[kGroup]) const {
#pragma unroll
    for (int e = 0; e < kGroup; ++e) load_row(from_lane(column, lane + e), group[e]);
  }

  /// Lane i gets the score of the group's entry i % kGroup, so each entry's own lane gets its score.
  [[nodiscard]] __device__ float score_of(const Widened (&y)[kGroup]) const {
    float dots[kGroup] = {};
#pragma unroll
    for (int e = 0; e < kGroup; ++e) {
#pragma unroll
      for (int i = 0; i < Shape::kLaneFactors; ++i) dots[e] += y[e][i] * v_[i];
    }
    return lane_sum<kGroup>(transposed_sum(dots)) + bias_;
  }

  __device__ void add_scaled(float scale, const Widened& y, RowSum sum) {
#pragma unroll
    for (int i = 0; i < Shape::kLaneFactors; ++i) sums_[sum][i] += scale * y[i];
  }

  const RowProblem& problem_;
  float bias_;
  float v_[Shape::kLaneFactors] = {};
  float sums_[kRowSums][Shape::kLaneFactors] = {};
  Quad<float> scalars_;
};

template <class Shape>
__global__ __launch_bounds__(kPassThreads, Shape::kBlocksAtOnce) void pass_over_pieces(
    const __grid_constant__ RowProblem problem, const __grid_constant__ Wave wave) {
  const Offset turn = wave.pieces_begin + global_thread() / kWarpSize;
  if (turn >= wave.pieces_end) return;
  const auto [row, number] = wave.piece_in_turn(static_cast<Index>(turn));
  const Index first_piece = wave.first_piece_of(row);
  const EntryRange entries = EntryRange{problem.entries.offsets[row], problem.entries.offsets[row + 1]}.piece(
      number, wave.first_piece_of(row + 1) - first_piece);

  constexpr bool kStart = Shape::kPass == Pass::kStart;
  const RowProgress progress = kStart ? RowProgress{} : wave.progress[row - wave.rows.begin];
  if (progress.finished) return;
  PiecePass<Shape> pass(problem, kStart ? problem.solved[row] : wave.p[row - wave.rows.begin],
                        progress.direction_bias);
  if (entries.end > entries.begin) pass.add(entries.begin, static_cast<int>(entries.end - entries.begin));
  pass.store(wave, first_piece + number - wave.pieces_begin);
}

/// Launches the narrowest kernels that hold a row.
template <class Element, int kCells = 1>
void take_pass_over(Pass pass, const RowProblem& problem, const Wave& wave, cudaStream_t stream) {
  constexpr int kMostStride = kCells * kWarpSize * sizeof(uint4) / sizeof(Element);
  if constexpr (kMostStride < kMostFactors) {
    if (problem.solved.stride > kMostStride)
      return take_pass_over<Element, 2 * kCells>(pass, problem, wave, stream);
  }
  const auto run = [&]<Pass kPass, int kFirstSum, int kEndSum>() {
    const Offset blocks = ceil_div<Offset>(wave.pieces_end - wave.pieces_begin, kPassThreads / kWarpSize);
    launch("passing over entries", pass_over_pieces<PassShape<Element, kCells, kPass, kFirstSum, kEndSum>>,
           {blocks, kPassThreads}, stream, problem, wave);
  };
  if (pass == Pass::kProduct) return run.template operator()<Pass::kProduct, 0, 1>();
  if (pass == Pass::kCurvature) return run.template operator()<Pass::kCurvature, 0, 0>();
  if constexpr (kMostStride == kMostFactors) {
    // The registers hold only two such vectors.
    run.template operator()<Pass::kStart, 0, 1>();
    problem.biased() ? run.template operator()<Pass::kStart, 1, 3>()
                     : run.template operator()<Pass::kStart, 1, 2>();
  } else {
    problem.biased() ? run.template operator()<Pass::kStart, 0, 3>()
                     : run.template operator()<Pass::kStart, 0, 2>();
  }
}

}  // namespace

void take_pass(Pass pass, const RowProblem& problem, const Wave& wave, cudaStream_t stream) {
  problem.fixed.storage == Storage::kFloat16 ? take_pass_over<__half>(pass, problem, wave, stream)
                                             : take_pass_over<float>(pass, problem, wave, stream);
}

}  // namespace halfstep::cuda
