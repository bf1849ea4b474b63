#pragma once

#include <optional>

#include "device/backend.hpp"

namespace halfstep::cuda {

inline constexpr int kMostJacobiSize = 128;

/// Backend::diagonalize() to the precision of a 16-bit table. Nothing if it has not converged in so many
/// sweeps.
std::optional<std::vector<float>> by_jacobi(Backend& cuda_backend, View<double> matrix, const Rows& vectors,
                                            int most_sweeps);

}  // namespace halfstep::cuda
