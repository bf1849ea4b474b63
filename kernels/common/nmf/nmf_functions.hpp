#pragma once

// NMF's mathematics, for both back ends, in the manner of cell_functions.hpp.
// The gradient of the divergence in a factor is `lower` - `upper`:
// weights of the cells, times the other factor.

#include <limits>

#include "kernels/common/linalg/cell_functions.hpp"

namespace halfstep {

/// The betas that have paths of their own.
enum class Beta : std::uint8_t { kTwo, kOne, kZero, kOther };

template <class T>
struct CellTerms {
  /// x v^(beta - 2), v^(beta - 1), and the divergence of x from v.
  T upper, lower, loss;
};

/// Logarithms and powers to the precision of T.
struct ExactMath {
  template <class T>
  static HALFSTEP_SHARED T log(T x) {
    return std::log(x);
  }
  template <class T>
  static HALFSTEP_SHARED T pow(T x, T y) {
    return std::pow(x, y);
  }
  template <class T>
  static HALFSTEP_SHARED T inverse(T x) {
    return 1 / x;
  }
};

template <class T>
struct Divergence {
  Beta path;
  T beta;
  /// Except at beta 2, v counts as at least this, so that its negative powers are finite.
  T least;

  template <Beta kPath, class Math = ExactMath>
  [[nodiscard]] HALFSTEP_SHARED CellTerms<T> terms(T x, T v, bool with_loss) const {
    if constexpr (kPath == Beta::kTwo) return {x, v, (x - v) * (x - v) / 2};
    v = v > least ? v : least;
    const T inverse = Math::inverse(v);
    const T share = x * inverse;
    if constexpr (kPath == Beta::kOne)
      return {share, 1, with_loss ? (share > 0 ? x * Math::log(share) : 0) + (v - x) : 0};
    if constexpr (kPath == Beta::kZero)
      return {share * inverse, inverse, with_loss ? (share - 1) - Math::log(share) : 0};
    const T lower = Math::pow(v, beta - 1);
    const T loss = with_loss ? Math::pow(x, beta) + lower * ((beta - 1) * v - beta * x) : 0;
    return {share * lower, lower, loss * (1 / (beta * (beta - 1)))};
  }

  [[nodiscard]] HALFSTEP_SHARED CellTerms<T> any_terms(T x, T v, bool with_loss) const {
    switch (path) {
      case Beta::kTwo: return terms<Beta::kTwo>(x, v, with_loss);
      case Beta::kOne: return terms<Beta::kOne>(x, v, with_loss);
      case Beta::kZero: return terms<Beta::kZero>(x, v, with_loss);
      default: return terms<Beta::kOther>(x, v, with_loss);
    }
  }
};

/// One side's gradient over all cells of x ~ own other', for a back end that can take it in one pass.
template <class T>
struct FusedGradient {
  Divergence<T> divergence;
  View<T> x, own, other;
  /// Shaped like `own`. `lower` is written only on the paths kZero and kOther.
  View<T> upper, lower;
  bool with_loss;
  T* workspace;
};

namespace cell {

/// Turns v, in the place of `upper`, into the cell's weights. The sums are of the divergence and of v lower /
/// beta, which is what the divergence would be if x were 0.
template <class T>
struct Weigh {
  static constexpr Fold kFold = Fold::kSum;
  Divergence<T> divergence;
  View<T> x, upper, lower;
  bool with_loss;

  HALFSTEP_SHARED Tally operator()(Offset i, Offset j) const {
    const T v = upper(i, j);
    const CellTerms<T> terms = divergence.any_terms(x(i, j), v, with_loss);
    upper(i, j) = terms.upper;
    if (lower.data != nullptr) lower(i, j) = terms.lower;
    return {terms.loss, v * terms.lower};
  }
};

/// Stores a new factor, and returns the squares of its change and of its size. Factors whose products would
/// be subnormal become 0, since processors are very slow at those.
template <class T>
HALFSTEP_SHARED Tally replace_factor(T& factor, T value, T floor) {
  constexpr T kTiny = sizeof(T) == sizeof(float) ? 1e-18 : 1e-150;
  if (value < kTiny) value = 0;
  if (value < floor) value = floor;
  const double change = value - factor;
  factor = value;
  return {change * change, static_cast<double>(value) * value};
}

/// l1 |factor| + l2 factor^2 / 2, for each factor.
template <class T>
struct Penalty {
  T l1, l2;

  [[nodiscard]] HALFSTEP_SHARED T slope_at(T factor) const { return l1 + l2 * factor; }
};

/// own *= (upper / lower)^exponent, where the penalty's slope adds to `lower`.
template <class T>
struct MultiplicativeUpdate {
  static constexpr Fold kFold = Fold::kSum;
  View<T> own, upper, lower;
  T exponent, floor;
  Penalty<T> penalty;

  HALFSTEP_SHARED Tally operator()(Offset i, Offset j) const {
    const T step = ratio(upper(i, j), lower(i, j) + penalty.slope_at(own(i, j)));
    return replace_factor(own(i, j), own(i, j) * (exponent == 1 ? step : std::pow(step, exponent)), floor);
  }
};

/// Over a column: minimises over each of row i's factors in turn. `gram` is other' other.
template <class T>
struct HalsUpdate {
  static constexpr Fold kFold = Fold::kSum;
  View<T> own, upper, gram;
  T floor;
  Penalty<T> penalty;

  HALFSTEP_SHARED Tally operator()(Offset i, Offset /*j*/) const {
    Tally total{0, 0};
    for (Offset f = 0; f < own.columns; ++f) {
      T residual = upper(i, f) - penalty.slope_at(own(i, f));
      for (Offset g = 0; g < own.columns; ++g) residual -= own(i, g) * gram(f, g);
      total = folded<kFold>(
          total, replace_factor(own(i, f), own(i, f) + ratio(residual, gram(f, f) + penalty.l2), floor));
    }
    return total;
  }
};

}  // namespace cell
}  // namespace halfstep
