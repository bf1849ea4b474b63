#pragma once

#include <cublas_v2.h>

#include <string>

#include "halfstep/error.hpp"

namespace halfstep::cuda {

// cuBLAS takes its scalars by address.
inline constexpr float kOne = 1;
inline constexpr float kZero = 0;

inline void check_blas(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(std::string("cuBLAS failed while ") + doing + ": " + cublasGetStatusString(status));
}

}  // namespace halfstep::cuda
