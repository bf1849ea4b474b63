// NMF's start, updates and stopping rules.

#include <utility>

#include "base/fail.hpp"
#include "base/stopwatch.hpp"
#include "device/backend.hpp"
#include "linalg/shapes.hpp"
#include "nmf/nmf_gradient.hpp"

namespace halfstep {
namespace {

/// It makes every multiplicative update a descent (Fevotte and Idier 2011).
double exponent_of(double beta) { return beta < 1 ? 1 / (2 - beta) : beta > 2 ? 1 / (beta - 1) : 1; }

/// Numbers of a size between this and its inverse are taken as they are.
constexpr double kTiny = 0x1p-20;

/// The updates take numbers near the least of T for zeros, and their squares of large ones overflow. So this
/// multiplies a tiny or a huge X by the square of a power of two, which rounds nothing, and returns that
/// power.
template <class T>
T magnify(Context& context, NmfMatrix<T>& x) {
  if (x.mean == 0 || (x.mean >= kTiny && x.mean <= 1 / kTiny)) return 1;
  Algebra<T> algebra(context);
  const View<T> values = x.sparse != nullptr ? x.sparse->view().values : x.dense;
  const double size = x.mean < kTiny ? algebra.reduce(Statistic::kMax, values) : x.mean;
  if (size == 0 || !std::isfinite(size) || (x.mean < kTiny && size >= kTiny)) return 1;
  const T gain = std::ldexp(T{1}, -std::ilogb(size) / 2);
  // The square itself may be beyond T.
  for (int pass = 0; pass < 2; ++pass) {
    algebra.scale(gain, values, values);
    if (x.sparse != nullptr)
      algebra.scale(gain, x.sparse->transposed().values, x.sparse->transposed().values);
    x.mean *= gain;
  }
  x.squared_norm = algebra.dot(values, values);
  return gain;
}

/// What H is multiplied by, where X is by `gain` squared. A fixed H may be of any size beside X.
template <class T>
T gain_of_h(T gain, const NmfSetup<T>& setup) {
  if (!setup.fixed_h || !setup.h || setup.h->values.empty()) return gain;
  const T size = std::ranges::max(setup.h->values);
  return std::isnormal(size) && (size < kTiny || size > 1 / kTiny) ? std::ldexp(T{1}, -std::ilogb(size)) : 1;
}

template <class T>
class NmfRun {
 public:
  /// `gain` is what magnify() gave for `x`. The options, the setup and the result are in the units before it.
  NmfRun(Context& context, const NmfMatrix<T>& x, T gain, const NmfSize& size, const NmfOptions& options,
         const NmfSetup<T>& setup)
      : context_(context),
        algebra_(context),
        kernels_(context.backend().matrices<T>()),
        options_(options),
        setup_(setup),
        gain_(gain),
        h_gain_(gain_of_h(gain, setup)),
        w_gain_(gain / h_gain_ * gain),
        space_(context),
        buffers_(space_, kernels_, size, options),
        gradient_(context, x, buffers_, options) {
    if (options.start == NmfStart::kNndsvd && !setup.fixed_h && !(setup.w && setup.h)) {
      start_by_nndsvd(context, x, buffers_, options.seed);
    } else {
      start_at_random(x.mean);
    }
    if (setup.w) assign(setup.w->view(), w_gain_, buffers_.w, "the starting W");
    if (setup.h) assign(setup.h->view(), h_gain_, buffers_.h.transposed(), "the starting H");
    if (starts_alike()) algebra_.fill(options.solver == NmfSolver::kHals ? 0 : 1, buffers_.w);
    if (x.mean > 0 && options.solver == NmfSolver::kMu) {
      if (setup.w) refuse_zeros(buffers_.w, "W");
      if (setup.h && !setup.fixed_h) refuse_zeros(buffers_.h, "H");
    }
  }

  /// The gradient in W is taken at the end of each iteration:
  /// it serves the next, and its pass yields the objective.
  Nmf<T> run() {
    const Stopwatch whole;
    Nmf<T> result;
    const double exponent = exponent_of(options_.beta);
    double objective = take_objective();
    for (int number = 1; number <= options_.iterations; ++number) {
      const Stopwatch watch;
      NmfIteration step{.iteration = number,
                        .w_change = update(Factor::kW, number == 1 && starts_alike() ? 1 : exponent)};
      if (!setup_.fixed_h) {
        gradient_.take(Factor::kH);
        step.h_change = update(Factor::kH, exponent);
      }
      const double before = std::exchange(objective, take_objective());
      step.objective = in_given_units(objective);
      step.objective_change = ratio(std::abs(before - objective), before);
      step.seconds = watch.seconds();
      setup_.on_iteration(result.history.emplace_back(step));
      result.stop = reason_to_stop(step, whole.seconds());
      if (result.stop != NmfStop::kIterations) break;
    }
    if (setup_.fixed_h && result.stop != NmfStop::kFactorTolerance) warn_if_unsettled(result);
    if (options_.l1 > 0 && algebra_.reduce(Statistic::kMax, buffers_.w) == 0)
      result.warnings.emplace_back("the penalty has made all of W 0; lower --l1");
    result.objective = in_given_units(objective);
    algebra_.scale(1 / w_gain_, buffers_.w, buffers_.w);
    result.w = download(context_, buffers_.w);
    const View<T> h{buffers_.upper.data, buffers_.h.columns, buffers_.h.rows};
    algebra_.scale(1 / h_gain_, buffers_.h.transposed(), h);
    result.h = download(context_, h);
    return result;
  }

 private:
  /// Each row of W then starts from a point that says nothing of its scale: 0 for HALS, and for the
  /// multiplicative update a constant, which a first step with the exponent 1 divides out.
  [[nodiscard]] bool starts_alike() const { return setup_.fixed_h && !setup_.w; }

  /// |N(0, 1)| draws, scaled so that W H is about as large as X.
  void start_at_random(double mean) {
    const auto deviation = static_cast<T>(std::sqrt(mean / options_.factors));
    for (const Factor own : {Factor::kW, Factor::kH}) {
      const View<T> factor = buffers_.factor(own);
      algebra_.fill_normal(draw(options_.seed, static_cast<std::uint64_t>(own)), 0, deviation, factor);
      kernels_.map(extent_of(factor), cell::Apply<T>{cell::Function::kAbs, factor, factor});
    }
  }

  void assign(View<T> given, T gain, View<T> factor, const char* what) {
    check_shape(given, factor.rows, factor.columns, what);
    const View<T> staged{buffers_.upper.data, given.rows, given.columns};
    upload(context_, given, staged);
    if (algebra_.find_non_finite(staged) >= 0 || algebra_.reduce(Statistic::kMin, staged) < 0)
      refuse("{} has a number that is negative or not finite", what);
    algebra_.scale(gain, staged, factor);
  }

  void refuse_zeros(View<T> factor, const char* name) {
    if (algebra_.reduce(Statistic::kMax, factor) == 0)
      refuse("the starting {} is all zeros, which --solver mu can only multiply; give another, or none",
             name);
  }

  void warn_if_unsettled(Nmf<T>& result) const {
    if (result.history.empty() || options_.tolerance == 0) return;
    const NmfIteration& last = result.history.back();
    // Near an exact fit the objective is all rounding, and only W tells.
    if (std::min(last.objective_change, last.w_change) < options_.tolerance) return;
    result.warnings.push_back(fmt::format(
        "W has not converged: after {} iterations the objective still changes by {:.1e} of itself, and "
        "--tolerance is {:g}; raise --iterations",
        last.iteration, last.objective_change, options_.tolerance));
  }

  /// The divergence of X times s is s^beta times that of X.
  [[nodiscard]] double in_given_units(double objective) const {
    return objective * std::pow(double{gain_}, -2 * options_.beta);
  }

  /// In the units that the factor and the divergence have here.
  [[nodiscard]] cell::Penalty<T> penalty_of(Factor own) const {
    const double gain = own == Factor::kW ? w_gain_ : h_gain_;
    const double weight = static_cast<double>(buffers_.other(own).rows) / in_given_units(gain);
    const auto scaled = [](double given, double by) { return static_cast<T>(given > 0 ? given * by : 0); };
    return {scaled(options_.l1, weight), scaled(options_.l2, weight / gain)};
  }

  double take_penalty(Factor own) {
    const View<T> factor = buffers_.factor(own);
    const auto [l1, l2] = penalty_of(own);
    return (l1 > 0 ? l1 * algebra_.reduce(Statistic::kSum, factor) : 0) +
           (l2 > 0 ? l2 * algebra_.dot(factor, factor) / 2 : 0);
  }

  double take_objective() {
    const double objective = gradient_.take(Factor::kW) + take_penalty(Factor::kW) +
                             (setup_.fixed_h ? 0 : take_penalty(Factor::kH));
    if (!std::isfinite(objective))
      fail("the divergence has outgrown float{}; scale X toward 1{}", 8 * sizeof(T),
           sizeof(T) == sizeof(float) ? ", or use --dtype float64" : "");
    return std::max(objective, 0.0);
  }

  /// Returns the factor's relative change.
  double update(Factor own, double exponent) {
    const View<T> factor = buffers_.factor(own);
    const auto floor = static_cast<T>(options_.floor * (own == Factor::kW ? w_gain_ : h_gain_));
    const Tally squares =
        options_.solver == NmfSolver::kHals
            ? kernels_.total({factor.rows, 1}, cell::HalsUpdate<T>{factor, gradient_.upper, buffers_.gram,
                                                                   floor, penalty_of(own)})
            : kernels_.total(extent_of(factor),
                             cell::MultiplicativeUpdate<T>{factor, gradient_.upper, gradient_.lower,
                                                           static_cast<T>(exponent), floor, penalty_of(own)});
    return std::sqrt(ratio(squares.first, squares.second));
  }

  [[nodiscard]] NmfStop reason_to_stop(const NmfIteration& step, double seconds) const {
    // With H fixed, a row's W must not depend on the rows that it came with, so all go on until none moves.
    const double factor_tolerance = setup_.fixed_h ? 1e-15 : options_.factor_tolerance;
    if (!setup_.fixed_h && step.objective_change < options_.tolerance) return NmfStop::kTolerance;
    if (std::max(step.w_change, step.h_change) < factor_tolerance) return NmfStop::kFactorTolerance;
    return options_.seconds > 0 && seconds >= options_.seconds ? NmfStop::kSeconds : NmfStop::kIterations;
  }

  Context& context_;
  Algebra<T> algebra_;
  MatrixKernels<T>& kernels_;
  const NmfOptions& options_;
  const NmfSetup<T>& setup_;
  T gain_;
  T h_gain_;
  T w_gain_;
  Workspace<T> space_;
  NmfBuffers<T> buffers_;
  NmfGradient<T> gradient_;
};

}  // namespace

template <class T>
Nmf<T> run_nmf(Context& context, NmfMatrix<T> x, const NmfSize& size, const NmfOptions& options,
               const NmfSetup<T>& setup) {
  if (setup.fixed_h && !setup.h) refuse("a fixed H must be given");
  const T gain = magnify(context, x);
  return NmfRun<T>(context, x, gain, size, options, setup).run();
}

template <class T>
std::size_t nmf_workspace_bytes(Context& context, const NmfSize& size, const NmfOptions& options) {
  validate(options);
  if (size.rows < 1 || size.columns < 1) refuse("X is empty: it is {} x {}", size.rows, size.columns);
  Workspace<T> counter;
  const NmfBuffers<T> buffers(counter, context.backend().matrices<T>(), size, options);
  return counter.bytes();
}

template Nmf<float> run_nmf(Context&, NmfMatrix<float>, const NmfSize&, const NmfOptions&,
                            const NmfSetup<float>&);
template Nmf<double> run_nmf(Context&, NmfMatrix<double>, const NmfSize&, const NmfOptions&,
                             const NmfSetup<double>&);
template std::size_t nmf_workspace_bytes<float>(Context&, const NmfSize&, const NmfOptions&);
template std::size_t nmf_workspace_bytes<double>(Context&, const NmfSize&, const NmfOptions&);

}  // namespace halfstep
