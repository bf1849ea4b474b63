// Eigenvectors of the Gram matrix. cuSOLVER takes milliseconds even at 64 factors, as long as a whole
// half-step, so mixed precision has a kernel of its own up to 128.

#include "base/square.hpp"
#include "halfstep/error.hpp"
#include "kernels/cuda/als/jacobi.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/libraries.hpp"

namespace halfstep::cuda {
namespace {

constexpr int kMostJacobiSweeps = 30;

Eigensystem by_cusolver(CudaBackend& gpu, std::span<const double> matrix, int size) {
  int work_size = 0;
  check_solver(HALFSTEP_SOLVER(cusolverDnDsyevd_bufferSize)(gpu.solver(), CUSOLVER_EIG_MODE_VECTOR,
                                                            CUBLAS_FILL_MODE_LOWER, size, nullptr, size,
                                                            nullptr, &work_size));
  // The eigenvectors, the eigenvalues and the status come back in one copy.
  Array<double> out(round_up<std::size_t>(matrix.size() + size + 1, 32));
  auto* vectors = gpu.scratch<double>(out.size() + work_size);
  double* values = vectors + matrix.size();
  gpu.zero(values, (out.size() - matrix.size()) * sizeof(double));
  gpu.upload(vectors, matrix.data(), matrix.size_bytes());
  check_solver(HALFSTEP_SOLVER(cusolverDnDsyevd)(
      gpu.solver(), CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, size, vectors, size, values,
      vectors + out.size(), work_size, reinterpret_cast<int*>(values + size)));
  gpu.download(out.data(), vectors, out.size() * sizeof(double));
  const auto split = out.begin() + std::ssize(matrix);
  if (split[size] != 0) throw Error(kNoEigenvalues);
  Eigensystem eigen{{split, split + size}, Array<float>(matrix.size())};
  pad_square(out.data(), size, eigen.vectors.data(), size);
  return eigen;
}

}  // namespace

Eigensystem CudaBackend::diagonalize(std::span<const double> matrix, int size, Precision precision) {
  if (precision == Precision::kMixed && size <= kMostJacobiSize) {
    if (std::optional<Eigensystem> found = by_jacobi(*this, matrix, size, kMostJacobiSweeps))
      return std::move(*found);
  }
  return by_cusolver(*this, matrix, size);
}

}  // namespace halfstep::cuda
