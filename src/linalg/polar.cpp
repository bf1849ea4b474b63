// Both methods move the singular values of X = A / |A| to 1 and keep its singular vectors, which leaves Q.

#include "halfstep/polar.hpp"

#include "device/backend.hpp"
#include "linalg/shapes.hpp"
#include "linalg/workspace.hpp"

namespace halfstep {
namespace {

constexpr int kMostIterations = 300;

/// For a tall or square matrix.
template <class T>
struct PolarBuffers {
  PolarBuffers(Workspace<T>& space, Offset rows, Offset columns)
      : x(space.take(rows, columns)), next(space.take(rows, columns)), square(space.take(columns, columns)) {}

  View<T> x, next, square;
};

template <class T>
class PolarRun : PolarBuffers<T> {
 public:
  /// `a` is tall or square.
  PolarRun(Context& context, Workspace<T>& space, View<T> a, const PolarOptions& options)
      : PolarBuffers<T>(space, a.rows, a.columns),
        algebra_(context),
        kernels_(context.backend().matrices<T>()),
        options_(options),
        a_(a) {
    // A power of two first, so that no square leaves the range.
    const double largest =
        std::max(algebra_.reduce(Statistic::kMax, a), -algebra_.reduce(Statistic::kMin, a));
    unit_ = std::ldexp(T{1}, -std::clamp(std::ilogb(largest), std::numeric_limits<T>::min_exponent,
                                         std::numeric_limits<T>::max_exponent - 4));
    algebra_.scale(unit_, a, x);
    norm_ = algebra_.reduce(Statistic::kNorm, x);
  }

  /// X <- (g X + X^-T / g) / 2, with Higham's g = sqrt(|X^-1| / |X|). False if X is singular.
  bool by_newton() {
    start(PolarMethod::kNewton);
    for (double change = HUGE_VAL, before = HUGE_VAL; !has_converged(change, before);) {
      algebra_.copy(x, square);
      kernels_.invert(square, next);
      options_.on_iteration();
      const double gain =
          std::sqrt(algebra_.reduce(Statistic::kNorm, next) / algebra_.reduce(Statistic::kNorm, x));
      if (!(gain > 0 && gain < 1 / (kEpsilon * kEpsilon)) || ++report_.iterations > kMostIterations)
        return false;
      const double g = change < 1e-2 ? 1 : gain;
      algebra_.add(static_cast<T>(g / 2), x, static_cast<T>(0.5 / g), next.transposed(), square);
      before = std::exchange(change, algebra_.distance(square, x));
      std::swap(x, square);
      if (change < std::sqrt(kEpsilon)) break;
    }
    measure_orthogonality();
    return true;
  }

  /// X <- s X (3 I - s^2 X'X) / 2, with the s that is best for singular values
  /// in [least, 1] (Chen and Chow 2014).
  void by_newton_schulz() {
    // s is kept so low that the largest singular values stay above a tenth, which makes the iteration
    // backward stable (Nakatsukasa and Higham 2012).
    constexpr double kMostStretch = 1.6977;
    // The least singular value is not known, so it is guessed,
    // and guessed again if some turn out to lag behind.
    constexpr double kGuess = 1e-7;
    start(PolarMethod::kNewtonSchulz);
    double least = kGuess;
    double error = measure_orthogonality();
    double before = HUGE_VAL;
    while (!has_converged(error, before)) {
      if (++report_.iterations > kMostIterations) fail("the polar iteration did not converge");
      options_.on_iteration();
      const bool some_lag = error > 2 * root_size() * (1 - least * least);
      if (error < 0.99) {
        least = std::max(some_lag ? 0 : least, std::sqrt(1 - error));
      } else if (some_lag) {
        least = kGuess;
        stir();
      }
      const double s = std::min(kMostStretch, std::sqrt(3 / (1 + least + least * least)));
      kernels_.map(extent_of(square), cell::Affine<T>{static_cast<T>(-s * s * s / 2), 0,
                                                      static_cast<T>(1.5 * s), square, square});
      algebra_.multiply(x, square, next);
      std::swap(x, next);
      least = s * least * (3 - s * s * least * least) / 2;
      before = std::exchange(error, measure_orthogonality());
    }
  }

  /// Finds H = the symmetric part of Q'A, and the residual. `q` is overwritten, and `h` if it is given.
  PolarReport finish(View<T> q, View<T> h) {
    algebra_.scale(unit_, a_, q);
    algebra_.multiply(x.transposed(), q, square);
    kernels_.map(extent_of(square), cell::Symmetrize<T>{square});
    algebra_.multiply(x, square, next);
    report_.residual = ratio(algebra_.distance(next, q), norm_);
    if (h.data != nullptr) algebra_.scale(1 / unit_, square, h);
    algebra_.copy(x, q);
    return report_;
  }

 private:
  using PolarBuffers<T>::x, PolarBuffers<T>::next, PolarBuffers<T>::square;
  static constexpr double kEpsilon = std::numeric_limits<T>::epsilon();

  [[nodiscard]] double root_size() const { return std::sqrt(static_cast<double>(a_.columns)); }

  void start(PolarMethod method) {
    report_ = {.method = method};
    algebra_.scale(unit_, a_, x);
    algebra_.scale(static_cast<T>(ratio(1.0, norm_)), x, x);
  }

  /// Convergence is quadratic, so it is over after an error below sqrt(epsilon),
  /// or when a small one no longer halves.
  static bool has_converged(double error, double before) {
    return before < std::sqrt(kEpsilon) || (before < 1e-1 && error > before / 2);
  }

  /// Leaves X'X in `square`, and returns |X'X - I|.
  double measure_orthogonality() {
    algebra_.gram(x, square);
    const double error = std::sqrt(kernels_.total(extent_of(square), cell::OffIdentity<T>{square}).first);
    report_.orthogonality = error / root_size();
    return error;
  }

  /// A singular value of exactly 0 would never grow.
  /// Noise of the size of rounding gives it a start and a direction.
  void stir() {
    algebra_.fill_normal(report_.iterations, 0,
                         static_cast<T>(2 * kEpsilon / std::sqrt(static_cast<double>(x.rows))), next);
    algebra_.add(1, x, 1, next, x);
  }

  Algebra<T> algebra_;
  MatrixKernels<T>& kernels_;
  const PolarOptions& options_;
  View<T> a_;
  /// The work is on unit_ A, whose norm is norm_.
  T unit_;
  double norm_;
  PolarReport report_;
};

}  // namespace

template <class T>
PolarReport polar(Context& context, View<T> a, View<T> q, View<T> h, const PolarOptions& options) {
  Algebra<T> algebra(context);
  if (a.size() == 0) refuse("the matrix is empty: it is {} x {}", a.rows, a.columns);
  check_shape(q, a.rows, a.columns, "Q");
  if (h.data != nullptr) check_shape(h, a.columns, a.columns, "H");
  if (const Offset at = algebra.find_non_finite(a); at >= 0)
    refuse("row {}, column {} (counting from 0) is not finite", at / a.columns, at % a.columns);
  const bool insists = options.method == PolarMethod::kNewton;
  if (insists && a.rows != a.columns)
    refuse("--method newton needs a square matrix, not {} x {}", a.rows, a.columns);

  const bool wide = a.rows < a.columns;
  Workspace<T> space(context);
  PolarRun<T> run(context, space, wide ? a.transposed() : a, options);
  // Newton's method takes a quarter of the operations, but on a GPU an inverse is far slower than products.
  if (insists ||
      (options.method == PolarMethod::kAuto && a.rows == a.columns && context.device() == Device::kCpu)) {
    if (run.by_newton()) {
      const PolarReport report = run.finish(q, h);
      if (insists || std::max(report.residual, report.orthogonality) < 40 * std::numeric_limits<T>::epsilon())
        return report;
    }
    if (insists)
      refuse("--method newton needs a matrix that is not singular; --method newton-schulz takes any");
  }
  run.by_newton_schulz();
  const PolarReport report = run.finish(wide ? q.transposed() : q, wide ? View<T>() : h);
  if (wide && h.data != nullptr) {
    algebra.multiply(q.transposed(), a, h);
    context.backend().matrices<T>().map(extent_of(h), cell::Symmetrize<T>{h});
  }
  return report;
}

template <class T>
std::size_t polar_workspace_bytes(Offset rows, Offset columns) {
  Workspace<T> counter;
  const PolarBuffers<T> buffers(counter, std::max(rows, columns), std::min(rows, columns));
  return counter.bytes();
}

template PolarReport polar(Context&, View<float>, View<float>, View<float>, const PolarOptions&);
template PolarReport polar(Context&, View<double>, View<double>, View<double>, const PolarOptions&);
template std::size_t polar_workspace_bytes<float>(Offset, Offset);
template std::size_t polar_workspace_bytes<double>(Offset, Offset);

}  // namespace halfstep
