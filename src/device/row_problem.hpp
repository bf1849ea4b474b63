#pragma once

// The least-squares problems of one half-step, as the back ends see them. Each row solves
//
//     (diag(spectrum) + sum w y y' + ridge I) x = sum t y
//
// over its entries, where y is the fixed side's row. Implicit feedback arrives in the basis of the
// eigenvectors of Y'Y, so that its Gram term is the diagonal `spectrum`; explicit feedback has none.
// If those are an earlier half-step's, what lies off the diagonal is taken at the row's start, as a Lag.
// Non-negative rows minimise the same loss over x >= 0. They cannot be turned, so their Gram term is dense.
// A row with a prior mean m has ridge m added to its right side, so that it is pulled toward m and not 0.
// With biases, y has a trailing 1 and x a trailing bias.

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "base/exact_sum.hpp"
#include "device/matrix.hpp"
#include "halfstep/batched_cg.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

/// The fixed side's factors, replicated on every rank. A stored number times `unit` is the factor.
struct Table {
  void* data = nullptr;
  Storage storage = Storage::kFloat32;
  float unit = 1;
};

/// Of a precision that has been resolved for its device and its data.
constexpr Storage storage_of(Precision precision) {
  return precision == Precision::kMixed ? Storage::kFloat16 : Storage::kFloat32;
}

constexpr std::size_t element_bytes(Storage storage) {
  return storage == Storage::kFloat16 ? 2 : sizeof(float);
}

/// A 16-bit table's rows are scaled to norms below 2^this.
/// Implicit feedback leaves room to multiply by a weight.
inline constexpr int kExplicitTableExponent = 14;
inline constexpr int kImplicitTableExponent = 7;
/// Above this confidence, weights near 1 would vanish beside it in 16 bits.
inline constexpr double kLargestMixedConfidence = 0x1p21;

/// Up to so many factors, eigenvectors cost little, and every half-step has its own.
inline constexpr int kMostFreshFactors = 128;

struct RowTerms {
  float ridge;
  /// 1 + (sum of w) / columns. The preconditioner is spread * spectrum + ridge: the matrix that the row would
  /// have if its weights were spread evenly over all columns.
  float spread;
};

enum class RowStatus : std::uint8_t { kSolved, kCapped, kFailed };

struct RowResult {
  /// The row's share of the objective: its squared errors and its own ridge term.
  float loss;
  RowStatus status;
};

/// One entry's part in its row's system, and in the loss when x = 0.
struct EntryTerms {
  float weight;
  float target;
  float constant;
};

/// Turns an implicit entry's strength into its confidence. Both are negative for a dislike.
/// The kernels apply it, so that the same entries serve every alpha.
struct Weighting {
  float alpha = 1;
  float base = 0;

  HALFSTEP_SHARED float operator()(float strength) const {
    return alpha * strength + copysignf(base, strength);
  }
};

/// -O x for each row, where O is the Gram matrix without its diagonal. Both are laid out as the solved rows.
struct Lag {
  /// The solvers add it to the right side, and to nothing else.
  const float* at_start = nullptr;
  /// For summarize(), which makes each row's loss the true one by adding x'(2 at_start - at_solution).
  const float* at_solution = nullptr;
};

/// A row that is given so many sweeps starts from 0, and is meant to converge.
inline constexpr int kSweepsToConverge = 20'000;

struct RowProblem {
  /// Explicit values are rating - mean, and implicit ones are strengths.
  CsrView entries;
  Weighting confidence_of;
  const RowTerms* terms = nullptr;
  Table fixed;
  /// Null without biases.
  const float* fixed_bias = nullptr;
  /// `stride` numbers, none below `least_eigenvalue`. Null for explicit feedback.
  const float* spectrum = nullptr;
  float least_eigenvalue = 0;
  /// stride x stride, or null. It is added to the spectrum, for non-negative rows alone.
  const float* gram = nullptr;
  /// No target (explicit) or weight (implicit) is larger in size.
  float coefficient_bound = 1;
  CgOptions cg;
  /// Above 0 the rows are non-negative, and take so many sweeps of coordinate descent, to CG's tolerance.
  int sweeps = 0;

  /// The starting points on entry, the solutions on return.
  Rows solved;
  float* solved_bias = nullptr;
  RowResult* results = nullptr;
  /// Laid out as those, or null for 0. An empty row's must be 0.
  const float* prior = nullptr;
  const float* prior_bias = nullptr;
  /// Only above kMostFreshFactors.
  Lag lag;

  [[nodiscard]] HALFSTEP_SHARED bool implicit() const { return spectrum != nullptr; }
  [[nodiscard]] HALFSTEP_SHARED bool biased() const { return fixed_bias != nullptr; }
  [[nodiscard]] HALFSTEP_SHARED bool lags() const { return lag.at_start != nullptr; }

  /// The same, with what non-negative rows need to be solved as nearly as float64 can.
  [[nodiscard]] RowProblem to_convergence() const {
    RowProblem exact = *this;
    exact.sweeps = sweeps > 0 ? kSweepsToConverge : 0;
    exact.cg.tolerance = 1e-10;
    return exact;
  }

  /// The problems of `rows` rows from `first` on.
  [[nodiscard]] RowProblem slice(Index first, Index rows) const {
    RowProblem part = *this;
    part.entries = {entries.offsets + first, entries.columns, entries.values, rows};
    part.terms += first;
    part.solved = solved.slice(first, rows);
    if (biased()) part.solved_bias += first;
    part.results += first;
    if (prior != nullptr) part.prior += Offset{first} * solved.stride;
    if (prior_bias != nullptr) part.prior_bias += first;
    if (lags())
      part.lag = {lag.at_start + Offset{first} * solved.stride,
                  lag.at_solution + Offset{first} * solved.stride};
    return part;
  }

  /// Of a factor, or with their number of the bias. There must be a prior.
  [[nodiscard]] HALFSTEP_SHARED float prior_of(Offset row, int unknown) const {
    return unknown < solved.factors ? prior[row * solved.stride + unknown] : prior_bias[row];
  }
  /// A factor's part in what the Lag adds to its row's loss.
  [[nodiscard]] HALFSTEP_SHARED float lag_loss(Offset row, int factor) const {
    const Offset at = row * solved.stride + factor;
    return solved.data[at] * (2 * lag.at_start[at] - lag.at_solution[at]);
  }
  /// What the prior of a row's bias adds to the sum of its targets, and to its constant.
  [[nodiscard]] HALFSTEP_SHARED EntryTerms pull_on_bias(Offset row, float ridge) const {
    const float mean = prior_bias != nullptr ? prior_bias[row] : 0;
    return {0, ridge * mean, ridge * mean * mean};
  }

  [[nodiscard]] HALFSTEP_SHARED float weight_of(float value) const {
    return implicit() ? fabsf(confidence_of(value)) - 1 : 1;
  }

  [[nodiscard]] HALFSTEP_SHARED EntryTerms terms_of(Offset entry) const {
    const float value = entries.values[entry];
    if (implicit()) {
      const float liked = fmaxf(confidence_of(value), 0);
      return {weight_of(value), liked, liked};
    }
    const float target = biased() ? value - fixed_bias[entries.columns[entry]] : value;
    return {1, target, target * target};
  }
};

/// How large some factors are.
struct Extremes {
  float squared_norm = 0;
  float factor = 0;
  float bias = 0;

  HALFSTEP_SHARED Extremes& operator+=(const Extremes& other) {
    return *this = {fmaxf(squared_norm, other.squared_norm), fmaxf(factor, other.factor),
                    fmaxf(bias, other.bias)};
  }
};

/// What the training loop needs to know of a side's rows. Summaries of parts add up, in any order.
struct RowSummary {
  ExactSum<float> loss;
  /// sum of ridge (|x|^2 + bias^2)
  ExactSum<float> penalty;
  Extremes largest;
  Offset capped = 0;
  /// Rows whose numbers are of no use. They count in nothing else.
  Offset failed = 0;
  /// Rows that had failed, and were solved again in float64.
  Offset rescued = 0;

  /// Adds one of the problem's solved rows, and its result if the problem has any.
  /// Marks it as failed if its numbers are not finite, whatever its solver said.
  HALFSTEP_SHARED void add_row(const RowProblem& problem, Offset row, float squared_norm,
                               float largest_factor, float lag_loss) {
    const float bias = problem.solved_bias != nullptr ? problem.solved_bias[row] : 0;
    const float size = squared_norm + bias * bias;
    if (problem.results != nullptr) {
      RowResult& result = problem.results[row];
      if (!std::isfinite(size + result.loss + lag_loss)) result.status = RowStatus::kFailed;
      if (result.status == RowStatus::kFailed) {
        ++failed;
        return;
      }
      loss += fmaxf(result.loss + lag_loss, 0);
      penalty += fminf(problem.terms[row].ridge * size, FLT_MAX);
      capped += result.status == RowStatus::kCapped ? 1 : 0;
    }
    largest += {fminf(squared_norm, FLT_MAX), largest_factor, fabsf(bias)};
  }

  HALFSTEP_SHARED RowSummary& operator+=(const RowSummary& other) {
    loss += other.loss;
    penalty += other.penalty;
    largest += other.largest;
    capped += other.capped;
    failed += other.failed;
    rescued += other.rescued;
    return *this;
  }
};

}  // namespace halfstep
