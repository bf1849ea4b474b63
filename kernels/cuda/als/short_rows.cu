// Rows of n <= 32 entries, a warp each, for any number of factors. Their k x k systems have only n unknowns.
// With D = diag(spectrum) + ridge, d its least element,
// H = sqrt(d / D) and Z = Y H, Woodbury's identity gives
//
//     (Z Z' + d / w) a = t / w,    x = H Z' a
//
// Z Z' comes from tensor cores, and lane i then holds equation i for an exact elimination. A bias is one more
// factor, equal to 1. Explicit feedback has H = I and w = 1.
// A Lag f alone would give x0 = f / D. What the entries add to that solves the same system, for t - w y'x0.

#include "kernels/cuda/als/row_kernels.hpp"
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kShortWarps = 4;
/// Smaller weights are raised to this, which float32 cannot tell from 0 beside the Gram term's weight of 1.
constexpr float kLeastWeight = 0x1p-24F;
/// A pivot below this part of its equation's diagonal has lost too many digits,
/// and the row is left to float64.
constexpr float kLeastPivot = 0x1p-14F;

struct Term {
  Index column;
  float coefficient;
};

template <int kLength>
struct alignas(16) WarpScratch {
  /// The padding lets each lane read a row of its own without bank conflicts.
  float gram[kLength][kLength + 4];
  float pivot_columns[2][kLength];
  Term terms[kLength];
};

enum class ShortKind : std::uint8_t { kExplicit, kImplicit, kLagging };

template <int kLength, ShortKind kKind>
class ShortRow {
 public:
  __device__ ShortRow(const RowProblem& problem, WarpScratch<kLength>& scratch, __half* shrink, Index row)
      : problem_(problem), scratch_(scratch), shrink_(shrink), row_(row) {}

  __device__ void solve() {
    const Offset begin = problem_.entries.offsets[row_];
    count_ = static_cast<int>(problem_.entries.offsets[row_ + 1] - begin);
    const bool mine = lane_index() < count_;
    const float ridge = problem_.terms[row_].ridge;
    const float least = ridge + problem_.least_eigenvalue;
    const Index column = mine ? problem_.entries.columns[begin + lane_index()] : 0;
    EntryTerms terms = mine ? problem_.terms_of(begin + lane_index()) : EntryTerms{1, 0, 0};
    const float per_weight = quotient(1, fabsf(terms.weight) < kLeastWeight ? kLeastWeight : terms.weight);

    if constexpr (kImplicit) {
      for (int i = lane_index(); i < problem_.solved.stride; i += kWarpSize) {
        shrink_[i] = __float2half(count_ > 0 ? rsqrtf(quotient(problem_.spectrum[i] + ridge, least)) : 0);
      }
      __syncwarp();
    }
    if constexpr (kLags) per_least_ = count_ > 0 ? reciprocal(least) : 0;
    const float score = form_gram(column);
    if constexpr (kLags) {
      const float target = terms.target - terms.weight * score;
      terms = {terms.weight, target, terms.constant - score * (terms.target + target)};
    }
    bool sound = true;
    const float a = eliminate(least * per_weight, terms.target * per_weight, sound);
    const float squared_norm = store_factors(column, a);

    // The loss at the solution is constant - x'Ax.
    // An entry's w y'x is t - d a, so explicit rows need no subtraction.
    const float weighted_score = terms.target - least * a;
    const float loss =
        kImplicit ? terms.constant - weighted_score * weighted_score * per_weight - least * squared_norm
                  : least * a * terms.target;
    const float totals = lane_sum<4>(transposed_sum({loss, a, sound ? 0.0F : 1.0F, 0.0F}));
    const bool failed = from_lane(totals, 2) > 0;
    if (lane_index() == 0)
      problem_.results[row_] = {totals, failed ? RowStatus::kFailed : RowStatus::kSolved};
    if (lane_index() == 1 && problem_.biased()) problem_.solved_bias[row_] = totals;
  }

 private:
  static constexpr bool kImplicit = kKind != ShortKind::kExplicit;
  static constexpr bool kLags = kKind == ShortKind::kLagging;
  static constexpr int kEights = kLength / 8;
  static constexpr int kLoadsInFlight = 8 / kEights;

  [[nodiscard]] __device__ const __half* table_row(Index column) const {
    return static_cast<const __half*>(problem_.fixed.data) + Offset{column} * problem_.solved.stride;
  }

  /// Four numbers of x0 / H, given those of H.
  [[nodiscard]] __device__ float4 lag_at(int factor, ptx::Pair low, ptx::Pair high) const {
    const float4 f = __ldg(reinterpret_cast<const float4*>(problem_.lag.at_start +
                                                           Offset{row_} * problem_.solved.stride + factor));
    return {per_least_ * ptx::widen(low).x * f.x, per_least_ * ptx::widen(low).y * f.y,
            per_least_ * ptx::widen(high).x * f.z, per_least_ * ptx::widen(high).y * f.w};
  }

  __device__ static float dot(float4 a, ptx::Pair low, ptx::Pair high) {
    return a.x * ptx::widen(low).x + a.y * ptx::widen(low).y + a.z * ptx::widen(high).x +
           a.w * ptx::widen(high).y;
  }

  /// Leaves Z Z' in shared memory, and with a Lag returns y'x0 of this lane's entry. A sum over factors may
  /// take them in any order, so a lane's 16 bytes of a table row serve as they are for both operands of two
  /// products.
  __device__ float form_gram(Index own_column) {
    const int group = lane_index() / 4;
    const int member = lane_index() % 4;
    const __half* rows[kEights];
#pragma unroll
    for (int i = 0; i < kEights; ++i) rows[i] = table_row(from_lane(own_column, i * 8 + group));

    float sums[kEights / 2][kEights][4] = {};
    float scores[kEights] = {};
#pragma unroll kLoadsInFlight
    for (int first = 0; first < problem_.solved.stride; first += 32) {
      const int factor = first + member * 8;
      uint4 z[kEights];
#pragma unroll
      for (int i = 0; i < kEights; ++i) {
        const bool wanted = factor < problem_.solved.factors && i * 8 + group < count_;
        z[i] = wanted ? __ldg(reinterpret_cast<const uint4*>(rows[i] + factor)) : uint4{};
      }
      if (kImplicit && factor < problem_.solved.stride) {
        const uint4 h = *reinterpret_cast<const uint4*>(shrink_ + factor);
#pragma unroll
        for (uint4& y : z) {
          y = {ptx::multiply(y.x, h.x), ptx::multiply(y.y, h.y), ptx::multiply(y.z, h.z),
               ptx::multiply(y.w, h.w)};
        }
        if constexpr (kLags) {
          const float4 low = lag_at(factor, h.x, h.y);
          const float4 high = lag_at(factor + 4, h.z, h.w);
#pragma unroll
          for (int i = 0; i < kEights; ++i) scores[i] += dot(low, z[i].x, z[i].y) + dot(high, z[i].z, z[i].w);
        }
      }
#pragma unroll
      for (int i = 0; i < kEights; i += 2) {
#pragma unroll
        for (int j = 0; j < kEights; ++j) {
          ptx::mma(sums[i / 2][j], {{z[i].x, z[i + 1].x, z[i].y, z[i + 1].y}}, {{z[j].x, z[j].y}});
          ptx::mma(sums[i / 2][j], {{z[i].z, z[i + 1].z, z[i].w, z[i + 1].w}}, {{z[j].z, z[j].w}});
        }
      }
    }

    const float unit = problem_.fixed.unit * problem_.fixed.unit;
    const float one = problem_.biased() ? 1 : 0;
#pragma unroll
    for (int i = 0; i < kEights; ++i) {
#pragma unroll
      for (int j = 0; j < kEights; ++j) {
        const float* pair = &sums[i / 2][j][i % 2 * 2];
        *reinterpret_cast<float2*>(&scratch_.gram[i * 8 + group][j * 8 + member * 2]) = {
            unit * pair[0] + one, unit * pair[1] + one};
      }
    }
    __syncwarp();
    if (!kLags) return 0;
    // Member i of each group gets the score of its entry in the i-th eight.
    const float of_group = lane_sum<kEights, 4>(transposed_sum(scores));
    const float own = from_lane(of_group, lane_index() % 8 * 4 + lane_index() / 8);
    return lane_index() < count_ ? problem_.fixed.unit * own : 0;
  }

  /// Gauss-Jordan elimination; returns this lane's unknown. Every leading minor belongs to a positive
  /// definite problem, so no pivoting is needed. What is left of the matrix is symmetric, so the pivot's row
  /// can be read from its column, of which each lane holds one element.
  __device__ float eliminate(float added_to_diagonal, float right_side, bool& sound) {
    const int lane = lane_index();
    float* own = scratch_.gram[lane % kLength];
    float diagonal = 0;
    if (lane < kLength) diagonal = own[lane] += added_to_diagonal;
    float equation[kLength];
#pragma unroll
    for (int i = 0; i < kLength; i += 4) {
      if (lane < kLength)
        *reinterpret_cast<float4*>(equation + i) = *reinterpret_cast<const float4*>(own + i);
    }

    float pivot = 1;
#pragma unroll
    for (int j = 0; j < kLength; ++j) {
      if (j >= count_) break;
      float* column = scratch_.pivot_columns[j % 2];
      if (lane < kLength) column[lane] = equation[j];
      __syncwarp();
      if (lane == j) pivot = equation[j];
      const float multiple = lane == j ? 0 : quotient(equation[j], column[j]);
      right_side -= multiple * from_lane(right_side, j);
#pragma unroll
      for (int i = j + 1; i < kLength; ++i) equation[i] -= multiple * column[i];
    }
    if (lane >= count_) return 0;
    sound = fabsf(pivot) >= kLeastPivot * fabsf(diagonal);
    return quotient(right_side, pivot);
  }

  /// x = x0 + H Z' a, four factors a lane. Returns this lane's part of |Z' a|^2 + |x0 / H|^2.
  __device__ float store_factors(Index own_column, float a) {
    if (lane_index() < kLength) scratch_.terms[lane_index()] = {own_column, a * problem_.fixed.unit};
    __syncwarp();
    float squared_norm = 0;
    for (int factor = lane_index() * 4; factor < problem_.solved.stride; factor += kWarpSize * 4) {
      const uint2 h = kImplicit ? *reinterpret_cast<const uint2*>(shrink_ + factor) : uint2{};
      float4 x{};
      for (int first = 0; first < (factor < problem_.solved.factors ? count_ : 0); first += 4) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const Term term = scratch_.terms[first + i];
          const uint2 y = __ldg(reinterpret_cast<const uint2*>(table_row(term.column) + factor));
          const float2 low = ptx::widen(kImplicit ? ptx::multiply(y.x, h.x) : y.x);
          const float2 high = ptx::widen(kImplicit ? ptx::multiply(y.y, h.y) : y.y);
          x = {x.x + term.coefficient * low.x, x.y + term.coefficient * low.y,
               x.z + term.coefficient * high.x, x.w + term.coefficient * high.y};
        }
      }
      if constexpr (kImplicit) {
        squared_norm += x.x * x.x + x.y * x.y + x.z * x.z + x.w * x.w;
        if constexpr (kLags) {
          const float4 lag = lag_at(factor, h.x, h.y);
          squared_norm += lag.x * lag.x + lag.y * lag.y + lag.z * lag.z + lag.w * lag.w;
          x = {x.x + lag.x, x.y + lag.y, x.z + lag.z, x.w + lag.w};
        }
        const float2 low = ptx::widen(h.x);
        const float2 high = ptx::widen(h.y);
        x = {x.x * low.x, x.y * low.y, x.z * high.x, x.w * high.y};
      }
      *reinterpret_cast<float4*>(problem_.solved[row_] + factor) = x;
    }
    return squared_norm;
  }

  const RowProblem& problem_;
  WarpScratch<kLength>& scratch_;
  /// H, as fp16.
  __half* shrink_;
  Index row_;
  int count_ = 0;
  float per_least_ = 0;
};

template <int kLength, ShortKind kKind>
__global__ __launch_bounds__(kShortWarps* kWarpSize, kLength == kLongestTinyRow ? 8 : 4) void solve_rows(
    const __grid_constant__ RowProblem problem, RowRange rows) {
  __shared__ WarpScratch<kLength> scratch[kShortWarps];
  const Offset row = rows.begin + global_thread() / kWarpSize;
  if (row >= rows.end) return;
  __half* shrink = dynamic_shared<__half>() + Offset{warp_index()} * problem.solved.stride;
  ShortRow<kLength, kKind>(problem, scratch[warp_index()], shrink, static_cast<Index>(row)).solve();
}

template <int kLength>
auto kernel_for(const RowProblem& problem) {
  if (problem.lags()) return solve_rows<kLength, ShortKind::kLagging>;
  return problem.implicit() ? solve_rows<kLength, ShortKind::kImplicit>
                            : solve_rows<kLength, ShortKind::kExplicit>;
}

}  // namespace

void solve_short_rows(const RowProblem& problem, RowRange rows, int longest, cudaStream_t stream) {
  const auto kernel = longest == kLongestTinyRow ? kernel_for<kLongestTinyRow>(problem)
                                                 : kernel_for<kLongestShortRow>(problem);
  const std::size_t shared_bytes =
      problem.implicit() ? sizeof(__half) * kShortWarps * problem.solved.stride : 0;
  launch("solving short rows", kernel,
         {ceil_div(rows.size(), kShortWarps), kShortWarps * kWarpSize, shared_bytes}, stream, problem, rows);
}

}  // namespace halfstep::cuda
