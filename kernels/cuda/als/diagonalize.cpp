// Eigenvectors of the Gram matrix. cuSOLVER takes milliseconds even at 64 factors, as long as a whole
// half-step, so mixed precision has a kernel of its own up to 128.

#include "halfstep/error.hpp"
#include "kernels/common/cell_operations.hpp"
#include "kernels/cuda/als/jacobi.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/libraries.hpp"

namespace halfstep::cuda {
namespace {

constexpr int kMostJacobiSweeps = 30;

std::vector<float> by_cusolver(CudaBackend& gpu, View<double> matrix, const Rows& vectors) {
  const int size = vectors.factors;
  int work_size = 0;
  check_solver(HALFSTEP_SOLVER(cusolverDnDsyevd_bufferSize)(gpu.solver(), CUSOLVER_EIG_MODE_VECTOR,
                                                            CUBLAS_FILL_MODE_LOWER, size, nullptr, size,
                                                            nullptr, &work_size));
  // The eigenvalues and the status come back in one copy.
  Array<double> out(round_up(size + 1, 32));
  auto* values = gpu.scratch<double>(out.size() + work_size);
  gpu.zero(values, out.size() * sizeof(double));
  check_solver(HALFSTEP_SOLVER(cusolverDnDsyevd)(
      gpu.solver(), CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, size, matrix.data, size, values,
      values + out.size(), work_size, reinterpret_cast<int*>(values + size)));
  const View<float> padded{vectors.data, size, vectors.stride};
  gpu.matrices<float>().map(extent_of(padded), cell::Pad<float>{matrix, padded});
  gpu.download(out.data(), values, out.size() * sizeof(double));
  if (out[size] != 0) throw Error(kNoEigenvalues);
  return {out.begin(), out.begin() + size};
}

}  // namespace

std::vector<float> CudaBackend::diagonalize(View<double> matrix, Precision precision, const Rows& vectors) {
  if (precision == Precision::kMixed && matrix.rows <= kMostJacobiSize) {
    if (auto values = by_jacobi(*this, matrix, vectors, kMostJacobiSweeps)) return std::move(*values);
  }
  return by_cusolver(*this, matrix, vectors);
}

}  // namespace halfstep::cuda
