#include "als/lag_check.hpp"

#include <Eigen/Core>
#include <optional>

#include "linalg/shapes.hpp"

namespace halfstep {
namespace {

/// With E = D^-1/2 O D^-1/2, a lagging solve leaves at most |E|^2 of what an exact one would gain, and from
/// |E| = 1 on it may do harm.
constexpr float kLargestLag = 0.75F;
/// Beside the largest of D, a smaller one would be lost in the rounding of O.
constexpr float kLeastLaggingDiagonal = 0x1p-14F;
/// Looking at the products makes the host wait, so the device takes several at a time.
constexpr Offset kProductsAtOnce = 10;

enum Line : std::uint8_t { kDiagonal, kScales, kStart };

}  // namespace

std::pair<std::vector<float>, bool> split_off_lag(Backend& backend, const Rows& matrix, float least_ridge,
                                                  float* room) {
  MatrixKernels<float>& kernels = backend.matrices<float>();
  const Offset size = matrix.factors;
  const View<float> lag{matrix.data, size, size, matrix.stride};
  const View<float> lines{room, kStart + 1 + kProductsAtOnce, size};
  const auto line = [&](Offset number) { return &lines(number, 0); };
  kernels.map(extent_of(lag), cell::SplitDiagonal<float>{least_ridge, lag, line(kDiagonal), line(kScales)});
  kernels.map({1, size}, cell::Fill<float>{cell::Distribution::kNormal, 0, 0, 1, lines.row(kStart)});

  // Power iteration approaches |E| from below. A direction that does harm would never shrink, and 99 times in
  // 100 a random start has more of it than `enough`.
  Eigen::MatrixXf seen(size, lines.rows);
  for (std::optional<float> enough;;) {
    for (Offset v = kStart; v + 1 < lines.rows; ++v)
      kernels.reduce({extent_of(lag), Each::kRow}, cell::ScaledProduct<float>{lag, line(kScales), line(v)},
                     {lines.row(v + 1)});
    backend.download(seen.data(), room, seen.size() * sizeof(float));
    const auto diagonal = seen.col(kDiagonal);
    const auto verdict = [&](bool lags) {
      return std::pair(std::vector(diagonal.begin(), diagonal.end()), lags);
    };
    if (!(diagonal.maxCoeff() > 0 &&
          diagonal.minCoeff() + least_ridge > kLeastLaggingDiagonal * (diagonal.maxCoeff() + least_ridge)))
      return verdict(false);
    if (!enough) enough = seen.col(kStart).norm() * 0.01F / std::sqrt(static_cast<float>(size));
    for (Offset v = kStart + 1; v < lines.rows; ++v) {
      if (!(seen.col(v).norm() <= kLargestLag * seen.col(v - 1).norm())) return verdict(false);
      if (seen.col(v).norm() <= *enough) return verdict(true);
    }
    backend.copy(line(kStart), line(lines.rows - 1), size * sizeof(float));
  }
}

}  // namespace halfstep
