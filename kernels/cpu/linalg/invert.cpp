#include <Eigen/LU>

#include "kernels/cpu/linalg/matrix_kernels.hpp"

namespace halfstep::cpu {

// Both types are inverted in double. Eigen sees the transposes, and the inverse of one is the other.
template <class T>
void CpuMatrixKernels<T>::invert(View<T> a, View<T> inverse) {
  using Square = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  const Eigen::MatrixXd wide = Square::Map(a.data, a.rows, a.rows).template cast<double>();
  const Eigen::MatrixXd result = wide.inverse();
  Square::Map(inverse.data, a.rows, a.rows) = result.cast<T>();
}

template void CpuMatrixKernels<float>::invert(View<float>, View<float>);
template void CpuMatrixKernels<double>::invert(View<double>, View<double>);

}  // namespace halfstep::cpu
