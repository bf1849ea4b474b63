#pragma once

// Cell functions on a side's Gram matrix, which keep it on the device from its sums to its eigenvectors.

#include "device/wide_sum.hpp"
#include "kernels/common/linalg/cell_functions.hpp"

namespace halfstep::cell {

/// c has the symmetric matrix of a lower triangle times `unit` in its corner, and zeros around it.
template <class T>
struct Unfold {
  const WideSum* triangle;
  Offset size;
  double unit;
  View<T> c;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    const Offset place = i > j ? triangle_index(i, j) : triangle_index(j, i);
    c(i, j) = i < size && j < size ? static_cast<T>(triangle[place].value() * unit) : 0;
  }
};

/// c has a's rows, and zeros after each.
template <class T>
struct Pad {
  View<double> a;
  View<T> c;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    c(i, j) = j < a.columns ? static_cast<T>(a(i, j)) : 0;
  }
};

/// Takes the diagonal out of c, and negates the rest. The scales become (diagonal + ridge)^-1/2.
template <class T>
struct SplitDiagonal {
  T ridge;
  View<T> c;
  T* diagonal;
  T* scales;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    const T own = c(i, j);
    c(i, j) = i == j ? 0 : -own;
    if (i != j) return;
    diagonal[i] = own;
    scales[i] = 1 / std::sqrt(own + ridge);
  }
};

/// By rows, the sums are S a S v, where S has the scales on its diagonal.
template <class T>
struct ScaledProduct {
  static constexpr Fold kFold = Fold::kSum;
  View<T> a;
  const T* scales;
  const T* v;

  HALFSTEP_SHARED Tally operator()(Offset i, Offset j) const {
    return {scales[i] * a(i, j) * scales[j] * v[j], 0};
  }
};

}  // namespace halfstep::cell
