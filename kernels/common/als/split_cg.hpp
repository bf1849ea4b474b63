#pragma once

// Solves a row without forming its matrix. CG is split into passes, which add up terms over the row's
// entries, and steps, which work on its vectors alone:
//
//     pass over x -> start() -> pass over p -> step() -> pass over p -> step() -> ...
//
// A CPU thread does both in turn. On a GPU each is a kernel over many rows, so a pass can be cut into pieces.
// This is the CPU's solver, and the GPU's in float32 and above 128 factors.
//
// The steps take the Team of conjugate_gradient.hpp, which must also provide
//   load(from, v)    a row of `stride` floats
//   leads()          true in one thread

#include "device/row_problem.hpp"
#include "kernels/common/als/bias.hpp"
#include "kernels/common/als/conjugate_gradient.hpp"

namespace halfstep {

enum class Pass : std::uint8_t {
  kStart,
  kProduct,
  /// Enough for the last step, if nobody asks how small the residual has become.
  kCurvature,
};

/// The pass before step number `step`, counted from 0.
HALFSTEP_SHARED Pass pass_before(int step, const CgOptions& options) {
  return step + 1 == options.steps && options.tolerance == 0 ? Pass::kCurvature : Pass::kProduct;
}

/// The vectors that a pass may add up: sum scale y, and at the start also sum t y and, with biases, sum y.
enum RowSum : std::uint8_t { kScaledRows, kRightSide, kPlainRows, kRowSums };

/// What an entry adds in a pass, given its score: y'x at the start, and later y'p plus p's bias.
template <Pass kPass>
struct PassEntry {
  PassEntry() = default;
  HALFSTEP_SHARED PassEntry(const RowProblem& problem, Offset entry)
      : terms(kPass == Pass::kStart ? problem.terms_of(entry)
                                    : EntryTerms{problem.weight_of(problem.entries.values[entry]), 0, 0}) {}

  [[nodiscard]] HALFSTEP_SHARED float scale(float score) const {
    return kPass == Pass::kStart ? terms.target - terms.weight * score : terms.weight * score;
  }

  /// At the start: its loss, its error, and the same two at x = 0. Later: its part of p'Ap.
  [[nodiscard]] HALFSTEP_SHARED Quad<float> scalars(float score) const {
    if (kPass != Pass::kStart) return {scale(score) * score};
    return {terms.constant - score * (terms.target + scale(score)), scale(score), terms.constant,
            terms.target};
  }

  EntryTerms terms{};
};

/// What a row keeps from one step to the next, beside its vectors. The bias is eliminated as in bias.hpp, so
/// it is the best one for x, and moves by `direction_bias` as x moves by p.
struct RowProgress {
  float loss = 0;
  float bias = 0;
  float direction_bias = 0;
  float q = 0;
  float rz = 0;
  /// The row is solved once |r|^2 is no more than this.
  float enough = 0;
  int steps = 0;
  /// Its result has been written, and x is its solution.
  bool finished = false;
};

template <class Team>
class SplitCg {
 public:
  using Packet = Team::Packet;
  using Vector = Team::Vector;

  HALFSTEP_SHARED SplitCg(Team& team, const RowProblem& problem, Index row)
      : team_(team), problem_(problem), row_(row), terms_(problem.terms[row]) {
    team.load(problem.solved[row], x);
    team.each([&](int i) { spectrum_[i] = s[i] = Packet{}; });
    if (problem.implicit()) team.load(problem.spectrum, spectrum_);
  }

  /// Takes the sums of Pass::kStart: r holds kScaledRows, b kRightSide, and s any kPlainRows.
  HALFSTEP_SHARED void start(Vector& b, const Quad<float>& scalars) {
    const float ridge = terms_.ridge;
    const auto count =
        static_cast<float>(problem_.entries.offsets[row_ + 1] - problem_.entries.offsets[row_]);
    const EntryTerms on_bias = problem_.pull_on_bias(row_, ridge);
    const auto eliminate = [&](float errors) {
      return problem_.biased() && count > 0 ? BiasElimination(count, ridge, errors + on_bias.target)
                                            : BiasElimination();
    };
    const BiasElimination at_x = eliminate(scalars.b);
    const BiasElimination at_zero = eliminate(scalars.d);

    Vector mean, lag;
    load_if_given(problem_.prior, mean);
    load_if_given(problem_.lag.at_start, lag);
    const auto [bb, penalty, penalty_at_zero, unused] = team_.sum([&](int i) {
      const Packet apart = x[i] - mean[i];
      b[i] += ridge * mean[i] + lag[i] - at_zero.target_shift() * s[i];
      r[i] -= ridge * apart + spectrum_[i] * x[i] + at_x.target_shift() * s[i] - lag[i];
      return Quad<Packet>{b[i] * b[i], ridge * apart * apart + (spectrum_[i] * x[i] - 2 * lag[i]) * x[i],
                          ridge * mean[i] * mean[i]};
    });

    if (bb == 0) {
      team_.each([&](int i) { x[i] = Packet{}; });
      progress = {scalars.c + on_bias.constant - at_zero.gain() + penalty_at_zero, at_zero.target_shift()};
      return finish(RowStatus::kSolved);
    }
    progress = {.loss = scalars.a + on_bias.constant - at_x.gain() + penalty,
                .bias = at_x.target_shift(),
                .q = at_x.q,
                .enough = CgLimits(problem_.cg).squared_tolerance * bb};
    team_.each([&](int i) { p[i] = Packet{}; });
    turn();
  }

  /// Takes the sums of a later pass. Pass::kCurvature has no `product`, and needs neither r nor s.
  template <Pass kPass>
  HALFSTEP_SHARED void step(const Vector& product, const Quad<float>& scalars) {
    const auto diagonal = [&](int i) { return spectrum_[i] + terms_.ridge; };
    const float curvature = scalars.a + terms_.ridge * progress.direction_bias * progress.direction_bias +
                            team_.sum([&](int i) { return Quad<Packet>{diagonal(i) * p[i] * p[i]}; }).a;
    if (!can_step(curvature, progress.rz))
      return finish(breaks_down(curvature, progress.steps) ? RowStatus::kFailed : RowStatus::kCapped);

    const float alpha = quotient(progress.rz, curvature);
    team_.each([&](int i) { x[i] += alpha * p[i]; });
    progress.bias += alpha * progress.direction_bias;
    progress.loss -= alpha * progress.rz;
    ++progress.steps;
    if constexpr (kPass == Pass::kCurvature) {
      finish(RowStatus::kCapped);
    } else {
      team_.each([&](int i) { r[i] -= alpha * (product[i] + diagonal(i) * p[i]); });
      turn();
    }
  }

  /// The solution, the residual, the direction, and sum y.
  Vector x, r, p, s;
  RowProgress progress;

 private:
  /// This row's part of an array that is laid out as the solved rows, or zeros if that is null.
  HALFSTEP_SHARED void load_if_given(const float* rows, Vector& vector) const {
    if (rows != nullptr) return team_.load(rows + Offset{row_} * problem_.solved.stride, vector);
    team_.each([&](int i) { vector[i] = Packet{}; });
  }

  /// Finishes the row, or finds its next direction.
  HALFSTEP_SHARED void turn() {
    Vector z;
    const auto [rr, rz, sz, unused] = team_.sum([&](int i) {
      z[i] = problem_.implicit() ? r[i] / (terms_.spread * spectrum_[i] + terms_.ridge) : r[i];
      return Quad<Packet>{r[i] * r[i], r[i] * z[i], s[i] * z[i]};
    });
    if (!std::isfinite(rr + progress.enough)) return finish(RowStatus::kFailed);
    if (rr <= progress.enough) return finish(RowStatus::kSolved);
    if (progress.steps == problem_.cg.steps) return finish(RowStatus::kCapped);

    const float beta = progress.steps > 0 ? quotient(rz, progress.rz) : 0;
    team_.each([&](int i) { p[i] = z[i] + beta * p[i]; });
    progress.direction_bias = beta * progress.direction_bias - progress.q * sz;
    progress.rz = rz;
  }

  HALFSTEP_SHARED void finish(RowStatus status) {
    progress.finished = true;
    if (!team_.leads()) return;
    if (problem_.biased()) problem_.solved_bias[row_] = progress.bias;
    problem_.results[row_] = {progress.loss, status};
  }

  Team& team_;
  const RowProblem& problem_;
  Index row_;
  RowTerms terms_;
  Vector spectrum_;
};

}  // namespace halfstep
