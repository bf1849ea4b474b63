// NMF's start, updates and stopping rules.

#include "base/fail.hpp"
#include "base/stopwatch.hpp"
#include "device/backend.hpp"
#include "linalg/shapes.hpp"
#include "nmf/nmf_gradient.hpp"

namespace halfstep {
namespace {

/// It makes every multiplicative update a descent (Fevotte and Idier 2011).
double exponent_of(double beta) { return beta < 1 ? 1 / (2 - beta) : beta > 2 ? 1 / (beta - 1) : 1; }

template <class T>
class NmfRun {
 public:
  NmfRun(Context& context, const NmfMatrix<T>& x, const NmfSize& size, const NmfOptions& options,
         const NmfSetup<T>& setup)
      : context_(context),
        algebra_(context),
        kernels_(context.backend().matrices<T>()),
        options_(options),
        setup_(setup),
        space_(context),
        buffers_(space_, kernels_, size, options),
        gradient_(context, x, buffers_, options) {
    if (options.start == NmfStart::kNndsvd && !setup.fixed_h && !(setup.w && setup.h)) {
      start_by_nndsvd(context, x, buffers_, options.seed);
    } else {
      start_at_random(x.mean);
    }
    if (setup.w) assign(setup.w->view(), buffers_.w, "the starting W");
    if (setup.h) assign(setup.h->view(), buffers_.h.transposed(), "the starting H");
  }

  /// The gradient in W is taken at the end of each iteration:
  /// it serves the next, and its pass yields the objective.
  Nmf<T> run() {
    const Stopwatch whole;
    Nmf<T> result;
    result.objective = take_objective();
    for (int number = 1; number <= options_.iterations; ++number) {
      const Stopwatch watch;
      NmfIteration step{.iteration = number, .w_change = update(Factor::kW)};
      if (!setup_.fixed_h) {
        gradient_.take(Factor::kH);
        step.h_change = update(Factor::kH);
      }
      step.objective = take_objective();
      step.objective_change = ratio(std::abs(result.objective - step.objective), result.objective);
      step.seconds = watch.seconds();
      result.objective = step.objective;
      setup_.on_iteration(result.history.emplace_back(step));
      result.stop = reason_to_stop(step, whole.seconds());
      if (result.stop != NmfStop::kIterations) break;
    }
    result.w = download(context_, buffers_.w);
    const View<T> h{buffers_.upper.data, buffers_.h.columns, buffers_.h.rows};
    algebra_.copy(buffers_.h.transposed(), h);
    result.h = download(context_, h);
    return result;
  }

 private:
  /// |N(0, 1)| draws, scaled so that W H is about as large as X.
  void start_at_random(double mean) {
    const auto deviation = static_cast<T>(std::sqrt(mean / options_.factors));
    for (const Factor own : {Factor::kW, Factor::kH}) {
      const View<T> factor = buffers_.factor(own);
      algebra_.fill_normal(draw(options_.seed, static_cast<std::uint64_t>(own)), 0, deviation, factor);
      kernels_.map(extent_of(factor), cell::Apply<T>{cell::Function::kAbs, factor, factor});
    }
  }

  void assign(View<T> given, View<T> factor, const char* what) {
    check_shape(given, factor.rows, factor.columns, what);
    const View<T> staged{buffers_.upper.data, given.rows, given.columns};
    upload(context_, given, staged);
    if (algebra_.find_non_finite(staged) >= 0 || algebra_.reduce(Statistic::kMin, staged) < 0)
      refuse("{} has a number that is negative or not finite", what);
    algebra_.copy(staged, factor);
  }

  double take_objective() {
    const double objective = gradient_.take(Factor::kW);
    if (!std::isfinite(objective))
      fail("the divergence has outgrown float{}; scale X toward 1{}", 8 * sizeof(T),
           sizeof(T) == sizeof(float) ? ", or use --dtype float64" : "");
    return std::max(objective, 0.0);
  }

  /// Returns the factor's relative change.
  double update(Factor own) {
    const View<T> factor = buffers_.factor(own);
    const auto floor = static_cast<T>(options_.floor);
    const Tally squares =
        options_.solver == NmfSolver::kHals
            ? kernels_.total({factor.rows, 1},
                             cell::HalsUpdate<T>{factor, gradient_.upper, buffers_.gram, floor})
            : kernels_.total(extent_of(factor), cell::MultiplicativeUpdate<T>{
                                                    factor, gradient_.upper, gradient_.lower,
                                                    static_cast<T>(exponent_of(options_.beta)), floor});
    return std::sqrt(ratio(squares.first, squares.second));
  }

  [[nodiscard]] NmfStop reason_to_stop(const NmfIteration& step, double seconds) const {
    if (step.objective_change < options_.tolerance) return NmfStop::kTolerance;
    if (std::max(step.w_change, step.h_change) < options_.factor_tolerance) return NmfStop::kFactorTolerance;
    return options_.seconds > 0 && seconds >= options_.seconds ? NmfStop::kSeconds : NmfStop::kIterations;
  }

  Context& context_;
  Algebra<T> algebra_;
  MatrixKernels<T>& kernels_;
  const NmfOptions& options_;
  const NmfSetup<T>& setup_;
  Workspace<T> space_;
  NmfBuffers<T> buffers_;
  NmfGradient<T> gradient_;
};

}  // namespace

template <class T>
Nmf<T> run_nmf(Context& context, const NmfMatrix<T>& x, const NmfSize& size, const NmfOptions& options,
               const NmfSetup<T>& setup) {
  if (setup.fixed_h && !setup.h) refuse("a fixed H must be given");
  return NmfRun<T>(context, x, size, options, setup).run();
}

template <class T>
std::size_t nmf_workspace_bytes(Context& context, const NmfSize& size, const NmfOptions& options) {
  validate(options);
  if (size.rows < 1 || size.columns < 1) refuse("X is empty: it is {} x {}", size.rows, size.columns);
  Workspace<T> counter;
  const NmfBuffers<T> buffers(counter, context.backend().matrices<T>(), size, options);
  return counter.bytes();
}

template Nmf<float> run_nmf(Context&, const NmfMatrix<float>&, const NmfSize&, const NmfOptions&,
                            const NmfSetup<float>&);
template Nmf<double> run_nmf(Context&, const NmfMatrix<double>&, const NmfSize&, const NmfOptions&,
                             const NmfSetup<double>&);
template std::size_t nmf_workspace_bytes<float>(Context&, const NmfSize&, const NmfOptions&);
template std::size_t nmf_workspace_bytes<double>(Context&, const NmfSize&, const NmfOptions&);

}  // namespace halfstep
