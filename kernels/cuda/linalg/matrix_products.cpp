// Dense products by cuBLAS, which is column-major: a view with packed rows is to it a transpose.

#include "kernels/cuda/libraries.hpp"
#include "kernels/cuda/linalg/matrix_kernels.hpp"

namespace halfstep::cuda {
namespace {

constexpr const char* kDoing = "multiplying matrices";

template <class T>
bool has_packed_columns(const View<T>& view) {
  return (view.row_step == 1 || view.rows == 1) && (view.column_step >= view.rows || view.columns == 1);
}

struct Operand {
  cublasOperation_t operation;
  Offset leading;
};

template <class T>
Operand operand_of(const View<T>& view) {
  const bool plain = has_packed_columns(view);
  const View<T> stored = plain ? view : view.transposed();
  return {plain ? CUBLAS_OP_N : CUBLAS_OP_T, stored.columns == 1 ? stored.rows : stored.column_step};
}

template <class T, class ForFloat, class ForDouble>
auto routine(ForFloat for_float, ForDouble for_double) {
  return std::get<std::is_same_v<T, float> ? 0 : 1>(std::pair(for_float, for_double));
}

}  // namespace

template <class T>
void CudaMatrixKernels<T>::multiply(View<T> a, View<T> b, View<T> c, T alpha, T beta) {
  if (!has_packed_columns(c)) return multiply(b.transposed(), a.transposed(), c.transposed(), alpha, beta);
  const Operand left = operand_of(a);
  const Operand right = operand_of(b);
  check_blas(routine<T>(HALFSTEP_BLAS(cublasSgemm_64), HALFSTEP_BLAS(cublasDgemm_64))(
                 gpu_.blas(), left.operation, right.operation, c.rows, c.columns, a.columns, &alpha, a.data,
                 left.leading, b.data, right.leading, &beta, c.data, operand_of(c).leading),
             kDoing);
}

template <class T>
void CudaMatrixKernels<T>::gram(View<T> a, View<T> c) {
  // A smaller result has too few tiles for the GPU, and only the general product then splits the sum.
  constexpr Offset kLeastSymmetric = 2048;
  if (c.rows < kLeastSymmetric) return multiply(a.transposed(), a, c, 1, 0);
  const Operand left = operand_of(a.transposed());
  const T one = 1;
  const T zero = 0;
  check_blas(
      routine<T>(HALFSTEP_BLAS(cublasSsyrk_64), HALFSTEP_BLAS(cublasDsyrk_64))(
          gpu_.blas(), has_packed_columns(c) ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER,
          left.operation, c.rows, a.rows, &one, a.data, left.leading, &zero, c.data, operand_of(c).leading),
      kDoing);
}

template void CudaMatrixKernels<float>::multiply(View<float>, View<float>, View<float>, float, float);
template void CudaMatrixKernels<double>::multiply(View<double>, View<double>, View<double>, double, double);
template void CudaMatrixKernels<float>::gram(View<float>, View<float>);
template void CudaMatrixKernels<double>::gram(View<double>, View<double>);

}  // namespace halfstep::cuda
