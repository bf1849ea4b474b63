#pragma once

// cuBLAS, cuSOLVER and cuSPARSE are loaded at their first call. Linking them would cost every process 180 MB
// and a tenth of a second, even one that runs on the CPU, and keep it from starting where they are not
// installed.

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <cusparse.h>

#define HALFSTEP_TEXT(name) #name
#define HALFSTEP_FUNCTION_OF(library, major, function)                                           \
  [] {                                                                                           \
    static auto* const kFound = reinterpret_cast<decltype(&(function))>(                         \
        ::halfstep::cuda::find_function(library HALFSTEP_TEXT(major), HALFSTEP_TEXT(function))); \
    return kFound;                                                                               \
  }()

/// HALFSTEP_BLAS(cublasCreate)(&handle) calls that function.
#define HALFSTEP_BLAS(function) HALFSTEP_FUNCTION_OF("libcublas.so.", CUBLAS_VER_MAJOR, function)
#define HALFSTEP_SOLVER(function) HALFSTEP_FUNCTION_OF("libcusolver.so.", CUSOLVER_VER_MAJOR, function)
#define HALFSTEP_SPARSE(function) HALFSTEP_FUNCTION_OF("libcusparse.so.", CUSPARSE_VER_MAJOR, function)

namespace halfstep::cuda {

// The libraries take their scalars by address.
inline constexpr float kOne = 1;
inline constexpr float kZero = 0;

/// Each throws Error.
void* find_function(const char* library, const char* name);
void check_blas(cublasStatus_t status, const char* doing);
void check_solver(cusolverStatus_t status);

}  // namespace halfstep::cuda
