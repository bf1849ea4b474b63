#include "kernels/cuda/libraries.hpp"

#include <dlfcn.h>

#include "base/fail.hpp"
#include "kernels/cuda/backend.hpp"

namespace halfstep::cuda {

void* find_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_LAZY);
  void* function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function == nullptr)
    fail("{}; put the CUDA toolkit's libraries on LD_LIBRARY_PATH, or use --device cpu", dlerror());
  return function;
}

void check_blas(cublasStatus_t status, const char* doing) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail("cuBLAS failed while {}: {}", doing, HALFSTEP_BLAS(cublasGetStatusString)(status));
}

void check_solver(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS) fail("cuSOLVER failed with status {}", static_cast<int>(status));
}

cublasContext* CudaBackend::blas() {
  if (!blas_) {
    cublasHandle_t handle = nullptr;
    check_blas(HALFSTEP_BLAS(cublasCreate)(&handle), "starting");
    blas_.reset(handle, HALFSTEP_BLAS(cublasDestroy));
    check_blas(HALFSTEP_BLAS(cublasSetStream)(handle, queue()), "starting");
  }
  return blas_.get();
}

cusolverDnContext* CudaBackend::solver() {
  if (!solver_) {
    cusolverDnHandle_t handle = nullptr;
    check_solver(HALFSTEP_SOLVER(cusolverDnCreate)(&handle));
    solver_.reset(handle, HALFSTEP_SOLVER(cusolverDnDestroy));
    check_solver(HALFSTEP_SOLVER(cusolverDnSetStream)(handle, queue()));
  }
  return solver_.get();
}

}  // namespace halfstep::cuda
