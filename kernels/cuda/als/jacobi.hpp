#pragma once

#include <optional>

#include "device/backend.hpp"

namespace halfstep::cuda {

inline constexpr int kMostJacobiSize = 128;

/// Backend::diagonalize() to the precision of a 16-bit table. Nothing if it has not converged in so many
/// sweeps.
std::optional<Eigensystem> by_jacobi(Backend& cuda_backend, std::span<const double> matrix, int size,
                                     int most_sweeps);

}  // namespace halfstep::cuda
