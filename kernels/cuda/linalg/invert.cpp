// By cuSOLVER's LU factorisation. It sees the transposes, and the inverse of one is the other.

#include "kernels/cuda/libraries.hpp"
#include "kernels/cuda/linalg/matrix_kernels.hpp"

namespace halfstep::cuda {

template <class T>
void CudaMatrixKernels<T>::invert(View<T> a, View<T> inverse) {
  constexpr cudaDataType kType = std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_64F;
  const Offset n = a.rows;
  cusolverDnParams_t options = nullptr;
  check_solver(HALFSTEP_SOLVER(cusolverDnCreateParams)(&options));
  const std::shared_ptr<cusolverDnParams> owner(options, HALFSTEP_SOLVER(cusolverDnDestroyParams));
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  check_solver(HALFSTEP_SOLVER(cusolverDnXgetrf_bufferSize)(gpu_.solver(), options, n, n, kType, a.data, n,
                                                            kType, &device_bytes, &host_bytes));

  // The pivots, the status, and the workspace. A zero pivot shows in the inverse, so the status is not read.
  const Offset head = round_up<Offset>(n + 1, 32);
  auto* pivots = gpu_.scratch<std::int64_t>(head + ceil_div(device_bytes, sizeof(std::int64_t)));
  auto* status = reinterpret_cast<int*>(pivots + n);
  std::vector<std::byte> host(host_bytes);
  check_solver(HALFSTEP_SOLVER(cusolverDnXgetrf)(gpu_.solver(), options, n, n, kType, a.data, n, pivots,
                                                 kType, pivots + head, device_bytes, host.data(), host_bytes,
                                                 status));
  gpu_.zero(inverse.data, inverse.size() * sizeof(T));
  map({n, 1}, cell::Fill<T>{cell::Distribution::kConstant, 0, 1, 0, {inverse.data, n, 1, n + 1}});
  check_solver(HALFSTEP_SOLVER(cusolverDnXgetrs)(gpu_.solver(), options, CUBLAS_OP_N, n, n, kType, a.data, n,
                                                 pivots, kType, inverse.data, n, status));
  gpu_.wait();
}

template void CudaMatrixKernels<float>::invert(View<float>, View<float>);
template void CudaMatrixKernels<double>::invert(View<double>, View<double>);

}  // namespace halfstep::cuda
