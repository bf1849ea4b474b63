#include "als/half_step.hpp"

#include "base/fail.hpp"

namespace halfstep {

HalfStep::HalfStep(Backend& backend, const Shard& shard, const TrainOptions& options, float largest_value,
                   Buffer<float>& room)
    : backend_(backend),
      shard_(shard),
      options_(options),
      room_(room),
      results_(backend, shard.layout.own_count()) {
  const Objective objective(options, 0);
  weighting_ = objective.weighting();
  largest_coefficient_ = objective.largest_coefficient(largest_value);

  Array<RowTerms> terms(shard.layout.own_count());
  parallel_for(terms.size(), kEntryBlock, [&](std::size_t row) {
    terms[row] = objective.row_terms(shard.offsets[row + 1] - shard.offsets[row], shard.magnitudes[row],
                                     shard.columns);
  });
  terms_ = Buffer<RowTerms>(backend, terms);
  for (const Chunk& chunk : shard.layout.chunks()) {
    solvers_.push_back(backend.plan_rows(std::span(shard.offsets).subspan(chunk.first, chunk.own + 1),
                                         options.factors, storage_of(options.precision)));
  }
  if (objective.implicit()) room.reserve(backend, terms.size() * stride_for(options.factors));
}

RowProblem HalfStep::problem_of(const FixedView& fixed, const Factors& factors) const {
  RowProblem problem{.entries = shard_.matrix.view(),
                     .confidence_of = weighting_,
                     .terms = terms_.data(),
                     .fixed = fixed.table,
                     .fixed_bias = fixed.bias,
                     .coefficient_bound = largest_coefficient_ + fixed.largest_bias,
                     .cg = options_.cg,
                     .solved = factors.rows(),
                     .solved_bias = factors.biases().data,
                     .results = results_.data()};
  if (fixed.basis != nullptr) {
    problem.spectrum = fixed.basis->spectrum();
    problem.least_eigenvalue = fixed.basis->least_eigenvalue();
    problem.coefficient_bound = std::max(largest_coefficient_, 1.0F);
    problem.solved.data = room_.data();
  }
  return problem;
}

RowSummary HalfStep::solve(const FixedView& fixed, Factors& factors,
                           const std::function<void(const Chunk&)>& on_solved) {
  const RowProblem problem = problem_of(fixed, factors);
  const auto turn_back = [&](Index first, Index count) {
    if (fixed.basis == nullptr) return;
    backend_.rotate(problem.solved.slice(first, count), fixed.basis->back(),
                    factors.rows().slice(first, count), options_.precision);
  };
  const auto summarize = [&] {
    RowProblem stored = problem;
    stored.solved = factors.rows();
    return backend_.summarize(stored);
  };

  if (fixed.basis != nullptr)
    backend_.rotate(factors.rows(), fixed.basis->into(), problem.solved, options_.precision);
  for (std::size_t i = 0; i < solvers_.size(); ++i) {
    const Chunk& chunk = shard_.layout.chunks()[i];
    const RowProblem part = problem.slice(chunk.first, chunk.own);
    if (options_.solver == Solver::kExact) {
      backend_.solve_exactly(part, Select::kAllRows);
    } else {
      solvers_[i]->solve(part);
    }
    turn_back(chunk.first, chunk.own);
    on_solved(chunk);
  }

  RowSummary summary = summarize();
  if (const Offset failed = summary.failed; failed > 0) {
    backend_.solve_exactly(problem, Select::kFailedRows);
    turn_back(0, problem.solved.count);
    summary = summarize();
    summary.rescued = failed;
  }
  return summary;
}

void check_solved(const RowSummary& summary) {
  if (summary.failed > 0)
    fail("the factors have outgrown float32; scale the values down or raise --regularization");
}

}  // namespace halfstep
