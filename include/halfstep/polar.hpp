#pragma once

// The polar decomposition A = Q H in float or double, and aligning models by it.
// docs/stages.md has the methods.

#include <functional>

#include "halfstep/matrix.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

enum class PolarMethod : std::uint8_t { kAuto, kNewton, kNewtonSchulz };
template <>
inline constexpr std::array kNames<PolarMethod> = {"auto", "newton", "newton-schulz"};

struct PolarOptions {
  PolarMethod method = PolarMethod::kAuto;
  /// To stop it, throw.
  std::function<void()> on_iteration = [] {};
};

struct PolarReport {
  /// The one that gave the result.
  PolarMethod method = PolarMethod::kAuto;
  int iterations = 0;
  /// |A - Q H| / |A| and |Q'Q - I| / sqrt(n), in Frobenius norms.
  /// For a wide matrix they are of its transpose.
  double residual = 0;
  double orthogonality = 0;
};

/// For an m x n matrix on the device, `q` is m x n, with orthonormal columns, or rows if it is wide.
/// `h` is n x n and positive semidefinite; leave it out if it is not wanted. None of them may overlap.
template <class T>
PolarReport polar(Context& context, View<T> a, View<T> q, View<T> h = {}, const PolarOptions& options = {});

/// What polar() allocates on the device. Newton's method also needs the workspace of an LU factorisation.
template <class T>
std::size_t polar_workspace_bytes(Offset rows, Offset columns);

struct Alignment {
  Index shared_items = 0;
  /// The mean cosine between a shared item's factors in the two models.
  double cosine_before = 0;
  double cosine_after = 0;

  /// In words.
  [[nodiscard]] std::string summary() const;
};

/// Rotates the model's factors so that its items lie closest to those of `older`. No score changes.
Alignment align(Context& context, Model& model, const Model& older);

}  // namespace halfstep
