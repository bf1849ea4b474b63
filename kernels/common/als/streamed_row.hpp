#pragma once

// Solves a row without forming its matrix: every product streams the row's entries again.
// This is the CPU's solver, and the GPU's in float32 and above 128 factors.
//
// Beyond what conjugate_gradient needs, the Team provides
//   load(from, v), store(v, to)    a row of `stride` floats
//   leads()                        true in one thread
//   sum_entries(begin, end, f)     adds the Quad<float> f(entry) over the team
//   sweep(sweep, v, out)           out = sum over entries of (w y'v - sweep.shift) y
//   sweep(sweep, v, out, b)        also b = sum of (t - sweep.target_shift) y, in the same pass

#include "device/row_problem.hpp"
#include "kernels/common/als/bias.hpp"
#include "kernels/common/als/conjugate_gradient.hpp"

namespace halfstep {

struct Sweep {
  Offset begin;
  Offset end;
  float shift = 0;
  float target_shift = 0;
};

template <class Team>
HALFSTEP_SHARED void solve_streamed_row(Team& team, const RowProblem& problem, Index row) {
  using Packet = Team::Packet;
  using Vector = Team::Vector;
  const Offset begin = problem.entries.offsets[row];
  const Offset end = problem.entries.offsets[row + 1];
  const RowTerms terms = problem.terms[row];

  Quad<float> totals = team.sum_entries(begin, end, [&](Offset entry) {
    const EntryTerms own = problem.terms_of(entry);
    return Quad<float>{own.target, own.constant};
  });

  if (problem.prior_bias != nullptr) {
    const EntryTerms pull = problem.pull_on_bias(row, terms.ridge);
    totals += {pull.target, pull.constant};
  }

  Vector x, diagonal, inverse, s;
  team.load(problem.solved[row], x);
  team.each([&](int i) { diagonal[i] = s[i] = Packet{}; });
  if (problem.implicit()) team.load(problem.spectrum, diagonal);
  team.each([&](int i) {
    inverse[i] =
        problem.implicit() && end > begin ? 1 / (terms.spread * diagonal[i] + terms.ridge) : Packet{} + 1;
    diagonal[i] += terms.ridge;
  });

  BiasElimination bias;
  if (problem.biased() && end > begin) {
    bias = BiasElimination(static_cast<float>(end - begin), terms.ridge, totals.a);
    team.sweep({begin, end, -1}, s, s);  // s is 0 going in and sum y coming out
  }
  const auto s_dot = [&](const Vector& v) {
    return problem.biased() ? team.sum([&](int i) { return Quad<Packet>{s[i] * v[i]}; }).a : 0;
  };

  Vector b, r;
  team.sweep({begin, end, bias.q * s_dot(x), bias.target_shift()}, x, r, b);
  if (problem.prior != nullptr) {
    Vector mean;
    team.load(problem.prior + Offset{row} * problem.solved.stride, mean);
    team.each([&](int i) { b[i] += terms.ridge * mean[i]; });
    totals.b += terms.ridge * team.sum([&](int i) { return Quad<Packet>{mean[i] * mean[i]}; }).a;
  }
  team.each([&](int i) { r[i] = b[i] - r[i] - diagonal[i] * x[i]; });

  const auto multiply = [&](const Vector& v, Vector& out) {
    team.sweep({begin, end, bias.q * s_dot(v)}, v, out);
    team.each([&](int i) { out[i] += diagonal[i] * v[i]; });
  };
  const auto precondition = [&](int i, const Packet& residual) { return inverse[i] * residual; };
  const CgOutcome outcome = conjugate_gradient<Product::kCostly>(
      team, multiply, precondition, b, x, r, team.leads() ? totals.b - bias.gain() : 0, CgLimits(problem.cg));

  team.store(x, problem.solved[row]);
  const float own_bias = bias.bias(s_dot(x));
  if (team.leads()) {
    if (problem.biased()) problem.solved_bias[row] = own_bias;
    problem.results[row] = {outcome.loss, outcome.status};
  }
}

}  // namespace halfstep
