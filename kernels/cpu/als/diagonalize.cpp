#include <Eigen/Eigenvalues>

#include "halfstep/error.hpp"
#include "kernels/cpu/backend.hpp"

namespace halfstep::cpu {

Eigensystem CpuBackend::diagonalize(std::span<const double> matrix, int size, Precision /*precision*/) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      Eigen::MatrixXd::Map(matrix.data(), size, size));
  if (solver.info() != Eigen::Success) throw Error(kNoEigenvalues);
  // Eigen's columns are contiguous, so its eigenvectors are our rows.
  const double* values = solver.eigenvalues().data();
  const double* vectors = solver.eigenvectors().data();
  return {{values, values + size}, {vectors, vectors + matrix.size()}};
}

}  // namespace halfstep::cpu
