#include <Eigen/Eigenvalues>

#include "halfstep/error.hpp"
#include "kernels/cpu/backend.hpp"

namespace halfstep::cpu {

std::vector<float> CpuBackend::diagonalize(View<double> matrix, Precision /*precision*/,
                                           const Rows& vectors) {
  const Offset size = matrix.rows;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(Eigen::MatrixXd::Map(matrix.data, size, size));
  if (solver.info() != Eigen::Success) throw Error(kNoEigenvalues);
  // Eigen's columns are contiguous, so its eigenvectors are our rows.
  auto padded = Eigen::MatrixXf::Map(vectors.data, vectors.stride, size);
  padded.setZero().topRows(size) = solver.eigenvectors().cast<float>();
  return {solver.eigenvalues().begin(), solver.eigenvalues().end()};
}

}  // namespace halfstep::cpu
