#pragma once

// The matrix layer's mathematics, for both back ends. Each is called once for each cell (i, j) of a shape.
// A mapper writes its result itself. A reducer returns a Tally, and they are folded as its kFold says.

#include <cmath>
#include <cstdint>

#include "base/random.hpp"
#include "halfstep/algebra.hpp"

namespace halfstep {

/// Two sums, or a maximum and its place.
struct Tally {
  double first;
  double second;
};

enum class Fold : std::uint8_t { kSum, kMax };

template <Fold kFold>
HALFSTEP_SHARED Tally empty_tally() {
  return kFold == Fold::kSum ? Tally{0, 0} : Tally{-HUGE_VAL, HUGE_VAL};
}

template <Fold kFold>
HALFSTEP_SHARED Tally folded(const Tally& a, const Tally& b) {
  if constexpr (kFold == Fold::kSum) return {a.first + b.first, a.second + b.second};
  if (a.first > b.first) return a;
  if (b.first > a.first) return b;
  if (std::isnan(a.first) != std::isnan(b.first)) return std::isnan(a.first) ? a : b;
  return a.second <= b.second ? a : b;
}

/// Where the tallies of rows or of columns go:
/// the first numbers to `values` and the second to `places`, if given.
template <class T>
struct TallyOutput {
  View<T> values;
  View<Index> places;
  double sign = 1;
  bool root = false;

  [[nodiscard]] HALFSTEP_SHARED double value_of(const Tally& tally) const {
    return sign * (root ? std::sqrt(tally.first) : tally.first);
  }
  HALFSTEP_SHARED void store(Offset line, const Tally& tally) const {
    if (values.data != nullptr) values[line] = static_cast<T>(value_of(tally));
    if (places.data != nullptr) places[line] = static_cast<Index>(tally.second);
  }
};

/// The matrix layer's one division.
template <class T>
HALFSTEP_SHARED T ratio(T numerator, T denominator) {
  return denominator == 0 ? 0 : numerator / denominator;
}

namespace cell {

enum class Distribution : std::uint8_t { kConstant, kUniform, kNormal };

template <class T>
struct Fill {
  Distribution distribution;
  std::uint64_t seed;
  T offset, scale;
  View<T> c;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    if (distribution == Distribution::kConstant) {
      c(i, j) = offset;
      return;
    }
    // A uniform draw has 24 bits, so that it stays below 1 as a float.
    const std::uint64_t bits = draw(draw(seed, i), j);
    c(i, j) =
        offset + scale * (distribution == Distribution::kNormal ? to_normal(bits)
                                                                : static_cast<float>(bits >> 40U) * 0x1p-24F);
  }
};

/// c = scale a + shift, and `diagonal` more where i = j.
template <class T>
struct Affine {
  T scale, shift, diagonal;
  View<T> a, c;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    c(i, j) = scale * a(i, j) + (i == j ? shift + diagonal : shift);
  }
};

template <class T>
struct Add {
  T alpha, beta;
  View<T> a, b, c;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const { c(i, j) = alpha * a(i, j) + beta * b(i, j); }
};

enum class Function : std::uint8_t { kClip, kAbs, kExp, kLog, kReciprocal, kFinite, kSigmoid };

template <class T>
struct Apply {
  Function function;
  View<T> a, c;
  T least = 0, most = 0;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    const T x = a(i, j);
    switch (function) {
      case Function::kClip: c(i, j) = x < least ? least : x > most ? most : x; break;
      case Function::kAbs: c(i, j) = std::abs(x); break;
      case Function::kExp: c(i, j) = std::exp(x); break;
      case Function::kLog: c(i, j) = std::log(x); break;
      case Function::kReciprocal: c(i, j) = 1 / x; break;
      case Function::kFinite: c(i, j) = std::isfinite(x) ? x : 0; break;
      case Function::kSigmoid: c(i, j) = 1 / (1 + std::exp(-x)); break;
    }
  }
};

/// Copies a triangle of a, with its diagonal, and leaves the rest of c as it is.
template <class T>
struct CopyTriangle {
  Triangle triangle;
  View<T> a, c;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    if (triangle == Triangle::kLower ? j <= i : j >= i) c(i, j) = a(i, j);
  }
};

/// c = (c + c') / 2
template <class T>
struct Symmetrize {
  View<T> c;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    if (i < j) c(i, j) = c(j, i) = c(i, j) / 2 + c(j, i) / 2;
  }
};

/// Over c's cells. Each tensor is outer x length x inner, with a length of its own.
template <class T>
struct Divide {
  View<T> a, b, c;
  Offset a_length, b_length, length, inner;
  T alpha;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    const Offset place = i * c.columns + j;
    const Offset outer = place / inner / length;
    const Offset along = place / inner % length;
    const auto place_in = [&](Offset own) { return (outer * own + along % own) * inner + place % inner; };
    c(i, j) = ratio(a[place_in(a_length)], b[place_in(b_length)]) + (alpha == 0 ? 0 : alpha * c(i, j));
  }
};

/// The first place in [begin, end) whose key is not below `wanted`.
template <class KeyAt, class Key>
HALFSTEP_SHARED Offset first_not_below(Offset begin, Offset end, Key wanted, const KeyAt& key_at) {
  while (begin < end) {
    const Offset middle = begin + (end - begin) / 2;
    if (key_at(middle) < wanted) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

template <class T>
struct Densify {
  SparseView<T> a;
  View<T> c;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    const Offset entry =
        first_not_below(a.offsets[i], a.offsets[i + 1], j, [&](Offset at) { return a.indices[at]; });
    c(i, j) = entry < a.offsets[i + 1] && a.indices[entry] == j ? a.values(0, entry) : 0;
  }
};

template <class T>
struct LowerBound {
  View<T> sorted, wanted;
  View<Index> c;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    c(i, j) = static_cast<Index>(
        first_not_below(0, sorted.columns, wanted(i, j), [&](Offset at) { return sorted(i, at); }));
  }
};

template <class T>
struct Gather {
  View<T> a, c;
  View<Index> indices;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    const Index row = indices[i];
    c(i, j) = row >= 0 && row < a.rows ? a(row, j) : 0;
  }
};

template <class T>
struct Lookup {
  View<T> a, c;
  View<Index> indices;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    const Index column = indices(i, j);
    c(i, j) = column >= 0 && column < a.columns ? a(i, column) : 0;
  }
};

/// Over a column: keys[i] has indices[i] in its upper half and i in its lower.
struct ScatterKeys {
  View<Index> indices;
  std::uint64_t* keys;

  HALFSTEP_SHARED void operator()(Offset i, Offset /*j*/) const {
    keys[i] = std::uint64_t{static_cast<std::uint32_t>(indices[i])} << 32U | static_cast<std::uint64_t>(i);
  }
};

/// Over a's cells, once those keys are sorted. The first of each run of an index adds the whole run.
template <class T>
struct ScatterAdd {
  View<T> a, c;
  const std::uint64_t* keys;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    const auto index_at = [&](Offset at) { return static_cast<Index>(keys[at] >> 32U); };
    const Index row = index_at(i);
    if (row < 0 || row >= c.rows || (i > 0 && index_at(i - 1) == row)) return;
    T sum = c(row, j);
    for (; i < a.rows && index_at(i) == row; ++i) sum += a(static_cast<std::uint32_t>(keys[i]), j);
    c(row, j) = sum;
  }
};

template <class T>
struct Sum {
  static constexpr Fold kFold = Fold::kSum;
  View<T> a;

  HALFSTEP_SHARED Tally operator()(Offset i, Offset j) const { return {a(i, j), 0}; }
};

/// The sums of a b and of (a - b)^2.
template <class T>
struct Compare {
  static constexpr Fold kFold = Fold::kSum;
  View<T> a, b;

  HALFSTEP_SHARED Tally operator()(Offset i, Offset j) const {
    const double x = a(i, j);
    const double y = b(i, j);
    return {x * y, (x - y) * (x - y)};
  }
};

/// The sum of the squares of a - I.
template <class T>
struct OffIdentity {
  static constexpr Fold kFold = Fold::kSum;
  View<T> a;

  HALFSTEP_SHARED Tally operator()(Offset i, Offset j) const {
    const double gap = a(i, j) - (i == j ? 1.0 : 0.0);
    return {gap * gap, 0};
  }
};

/// The largest of sign a, or with a sign of 0, of 1 for each cell that is not finite and 0 for the others.
template <class T>
struct Largest {
  static constexpr Fold kFold = Fold::kMax;
  View<T> a;
  T sign;
  /// How a cell's place is counted.
  Offset row_weight, column_weight;

  HALFSTEP_SHARED Tally operator()(Offset i, Offset j) const {
    return {sign != 0                ? sign * a(i, j)
            : std::isfinite(a(i, j)) ? 0
                                     : 1,
            static_cast<double>(i * row_weight + j * column_weight)};
  }
};

}  // namespace cell
}  // namespace halfstep
