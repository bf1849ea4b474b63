#include "als/half_step.hpp"

#include "base/fail.hpp"
#include "base/profiled.hpp"

namespace halfstep {

HalfStep::HalfStep(Backend& backend, const Shard& shard, const Setup& setup, Workroom& room,
                   const Fetches* fetches)
    : backend_(backend),
      shard_(shard),
      setup_(setup),
      objective_(setup.options, 0),
      largest_coefficient_(objective_.largest_coefficient(setup.largest_value)),
      room_(room),
      batches_(fetches != nullptr ? fetches->batches
                                  : cut_into_batches(shard, stride_for(setup.options.factors), setup.plan)),
      columns_((fetches != nullptr ? fetches->columns : shard.slots).data()) {
  Array<RowTerms> terms(shard.layout.own_count());
  parallel_for(terms.size(), kEntryBlock, [&](std::size_t row) {
    terms[row] = objective_.row_terms(shard.offsets[row + 1] - shard.offsets[row], shard.magnitudes[row],
                                      shard.columns);
  });
  for (std::size_t row = 0;
       setup.may_lag && row < terms.size() && shard.offsets[row + 1] > shard.offsets[row]; ++row)
    least_ridge_ = std::min(least_ridge_, terms[row].ridge);
  terms_ = Buffer<RowTerms>(backend, terms, setup.plan.rows);
  plan_batches();
}

void HalfStep::plan_batches() {
  const TrainOptions& options = setup_.options;
  const int stride = stride_for(options.factors);
  const RowKind kind = options.nonnegative       ? RowKind::kNonnegative
                       : setup_.prior != nullptr ? RowKind::kWithPrior
                                                 : RowKind::kPlain;
  Array<Offset> offsets(terms_.size() + batches_.size());
  for (Offset at = 0; const RowBatch& batch : batches_) {
    const std::span own(&offsets[std::exchange(at, at + batch.rows + 1)], batch.rows + 1);
    parallel_for(own.size(), kEntryBlock, [&](std::size_t i) {
      own[i] = shard_.offsets[batch.first + i] - shard_.offsets[batch.first];
    });
    auto& solvers = solvers_.emplace_back();
    for (const RowRun& run : batch.runs)
      solvers.push_back(backend_.plan_rows(own.subspan(run.first - batch.first, run.rows + 1),
                                           options.factors, storage_of(options.precision), kind));

    Conveyor::expect(backend_, room_, setup_.plan, batch_bytes(own.back(), batch.rows, stride));
    room_.results.reserve(backend_, batch.rows);
    if (turns()) room_.turned.reserve(backend_, Offset{batch.rows} * stride);
    if (setup_.prior != nullptr) room_.priors.reserve(backend_, Offset{batch.rows} * (stride + 1));
    if (setup_.may_lag) room_.lags.reserve(backend_, Offset{batch.rows} * stride * 2);
  }
  offsets_ = Buffer<Offset>(backend_, offsets, setup_.plan.rows);
}

Index HalfStep::started_rows(std::size_t number) const {
  const RowBatch& batch = batches_[number];
  if (setup_.options.solver == Solver::kExact || setup_.may_lag) return batch.rows;
  Index rows = 0;
  for (std::size_t i = 0; i < batch.runs.size(); ++i) {
    if (const Index started = solvers_[number][i]->started_rows(); started > 0)
      rows = std::max(rows, batch.runs[i].first - batch.first + started);
  }
  return rows;
}

std::vector<BatchArrays> HalfStep::arrays_of(const Factors& factors) const {
  std::vector<BatchArrays> all;
  all.reserve(batches_.size());
  for (Offset* offsets = offsets_.data(); const RowBatch& batch : batches_) {
    const Offset first_entry = shard_.offsets[batch.first];
    all.push_back({.rows = batch.rows,
                   .started_rows = started_rows(all.size()),
                   .entries = shard_.offsets[batch.first + batch.rows] - first_entry,
                   .stride = factors.rows().stride,
                   .offsets = std::exchange(offsets, offsets + batch.rows + 1),
                   .terms = terms_.data() + batch.first,
                   .columns = columns_ + first_entry,
                   .values = shard_.values.data() + first_entry,
                   .factors = factors.rows()[batch.first],
                   .biases = factors.biased() ? factors.biases()[batch.first] : nullptr});
  }
  return all;
}

RowProblem HalfStep::problem_of(const BatchArrays& batch, const FixedView& fixed) const {
  RowProblem problem{.entries = {batch.offsets, batch.columns, batch.values, batch.rows},
                     .confidence_of = objective_.weighting(),
                     .terms = batch.terms,
                     .fixed = fixed.table,
                     .fixed_bias = fixed.bias,
                     .gram = fixed.gram,
                     .coefficient_bound = largest_coefficient_ + fixed.largest_bias,
                     .cg = setup_.options.cg,
                     .sweeps = setup_.options.nonnegative ? setup_.options.sweeps : 0,
                     .solved = {batch.factors, batch.rows, setup_.options.factors, batch.stride},
                     .solved_bias = batch.biases,
                     .results = room_.results.data()};
  if (fixed.basis != nullptr) {
    problem.spectrum = fixed.basis->spectrum();
    problem.least_eigenvalue = fixed.basis->least_eigenvalue();
  }
  if (fixed.gram != nullptr) problem.spectrum = fixed.gram + Offset{batch.stride} * batch.stride;
  if (problem.implicit()) problem.coefficient_bound = std::max(largest_coefficient_, 1.0F);
  return problem;
}

void HalfStep::turn(const FixedView& fixed, const Rows& stored, const Rows& turned) const {
  fixed.basis != nullptr ? backend_.rotate(stored, fixed.basis->into(), turned, setup_.options.precision)
                         : multiply(backend_, stored, objective_.stretch(), turned);
}

void HalfStep::take_priors(const RowBatch& batch, const FixedView& fixed, RowProblem& turned) const {
  if (batch.rows == 0) return;
  Rows means = turned.solved;
  turned.prior = means.data = room_.priors.data();
  turn(fixed, setup_.prior->rows().slice(batch.first, batch.rows), means);
  if (!turned.biased()) return;
  turned.prior_bias = means[batch.rows];
  backend_.copy(means[batch.rows], setup_.prior->biases()[batch.first], batch.rows * sizeof(float));
}

ExactSum<float> HalfStep::penalty_around_priors(const RowProblem& turned) const {
  RowProblem apart = turned;
  apart.lag = {};
  apart.solved.data = room_.priors.data();
  subtract(backend_, turned.solved, apart.solved, apart.solved);
  if (turned.biased()) {
    apart.solved_bias = apart.solved[apart.solved.count];
    const Rows biases{apart.solved_bias, apart.solved.count, 1, 1};
    subtract(backend_, {turned.solved_bias, biases.count, 1, 1}, biases, biases);
  }
  return backend_.summarize(apart).penalty;
}

RowSummary HalfStep::solve_batch(std::size_t number, const BatchArrays& arrays, const FixedView& fixed,
                                 FixedSide* follower, Loss loss) {
  const RowBatch& batch = batches_[number];
  const Precision precision = setup_.options.precision;
  const float stretch = objective_.stretch();
  const RowProblem stored = problem_of(arrays, fixed);
  RowProblem turned = stored;
  if (turns()) turned.solved.data = room_.turned.data();
  if (turns())
    turn(fixed, stored.solved.slice(0, arrays.started_rows), turned.solved.slice(0, arrays.started_rows));
  if (setup_.prior != nullptr) take_priors(batch, fixed, turned);
  const float* lag = fixed.basis != nullptr ? fixed.basis->lag() : nullptr;
  const Rows lags_at_start{room_.lags.data(), batch.rows, stored.solved.factors, arrays.stride};
  Rows lags_at_solution = lags_at_start;
  if (lag != nullptr) {
    lags_at_solution.data = lags_at_start[batch.rows];
    backend_.rotate(turned.solved, lag, lags_at_start, precision);
    turned.lag = {lags_at_start.data, lags_at_solution.data};
  }
  const auto turn_back = [&](const RowProblem& from, const RowProblem& to) {
    if (fixed.basis != nullptr) backend_.rotate(from.solved, fixed.basis->back(), to.solved, precision);
    if (stretch != 1) multiply(backend_, from.solved, 1 / stretch, to.solved);
  };
  // The kernels' ridge is that of the stretched rows, and a Lag is in the basis.
  const auto summarize = [&] {
    RowProblem whole = turned;
    if (loss == Loss::kUnread) whole.lag = {};
    if (stretch == 1 && !whole.lags()) return backend_.summarize(stored);
    if (whole.lags()) backend_.rotate(turned.solved, lag, lags_at_solution, precision);
    RowSummary summary = backend_.summarize(whole);
    summary.largest = backend_.summarize(stored).largest;
    return summary;
  };

  for (std::size_t i = 0; i < batch.runs.size(); ++i) {
    const RowRun& run = batch.runs[i];
    const RowProblem problem = turned.slice(run.first - batch.first, run.rows);
    const RowProblem outcome = stored.slice(run.first - batch.first, run.rows);
    if (setup_.options.solver == Solver::kExact) {
      backend_.solve_exactly(problem.to_convergence(), Select::kAllRows);
    } else {
      solvers_[number][i]->solve(problem);
    }
    turn_back(problem, outcome);
    if (follower != nullptr) follower->publish({run, outcome.solved, outcome.solved_bias});
  }

  RowSummary summary = summarize();
  if (const Offset failed = summary.failed; failed > 0) {
    backend_.solve_exactly(turned.to_convergence(), Select::kFailedRows);
    turn_back(turned, stored);
    summary = summarize();
    summary.rescued = failed;
  }
  if (turned.prior != nullptr) summary.penalty = penalty_around_priors(turned);
  if (follower != nullptr && summary.failed == 0) follower->add_to_gram(stored.solved, summary);
  return summary;
}

RowSummary HalfStep::solve(Factors& factors, const std::function<FixedView(std::size_t)>& fixed_for,
                           FixedSide* follower, Loss loss) {
  const Profiled profiled("solve");
  RowSummary summary;
  Conveyor conveyor(room_, setup_.plan, arrays_of(factors));
  for (std::size_t i = 0; i < batches_.size(); ++i) {
    const FixedView fixed = fixed_for(i);
    summary += solve_batch(i, conveyor.arrive(i), fixed, follower, loss);
    conveyor.leave(i);
  }
  conveyor.finish();
  return summary;
}

void check_solved(const RowSummary& summary) {
  if (summary.failed > 0)
    fail("the factors have outgrown float32; scale the values down or raise --regularization");
}

}  // namespace halfstep
