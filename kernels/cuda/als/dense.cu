// Products of a side's rows, by cuBLAS: with themselves, and with a square matrix.
// cuBLAS is column-major, so it sees our rows as a stride x count matrix.

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/libraries.hpp"

namespace halfstep::cuda {
namespace {

/// TF32 keeps as many digits as the 16-bit table does.
cublasComputeType_t arithmetic_of(Precision precision) {
  return precision == Precision::kMixed ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// total += the leading size x size of each of `count` stride x stride matrices, in their order.
__global__ void add_parts(const float* parts, int count, int stride, int size, double* total) {
  const Offset i = global_thread();
  if (i >= Offset{size} * size) return;
  const float* element = parts + i / size * stride + i % size;
  double sum = total[i];
#pragma unroll 16
  for (Offset part = 0; part < count; ++part) sum += element[part * stride * stride];
  total[i] = sum;
}

}  // namespace

std::vector<double> CudaBackend::gram(const Rows& rows, Precision precision) {
  constexpr const char* kDoing = "forming the Gram matrix";
  const Offset square = Offset{rows.stride} * rows.stride;
  const auto most_parts =
      static_cast<int>(std::min(Offset{multiprocessors()} * 4, (Offset{1} << 25) / square));
  const int part_rows = std::clamp(round_up(ceil_div(rows.count, multiprocessors()), 32), 256, 2048);

  std::vector<double> result(static_cast<std::size_t>(rows.factors) * rows.factors);
  auto* total = scratch<double>(square + square * most_parts / 2);
  auto* parts = reinterpret_cast<float*>(total + square);
  zero(total, result.size() * sizeof(double));
  for (Index first = 0; first < rows.count;) {
    const int length = std::min(part_rows, rows.count - first);
    const int count = std::min(most_parts, (rows.count - first) / length);
    const Offset step = Offset{length} * rows.stride;
    check_blas(HALFSTEP_BLAS(cublasGemmStridedBatchedEx_64)(
                   blas(), CUBLAS_OP_N, CUBLAS_OP_T, rows.stride, rows.stride, length, &kOne, rows[first],
                   CUDA_R_32F, rows.stride, step, rows[first], CUDA_R_32F, rows.stride, step, &kZero, parts,
                   CUDA_R_32F, rows.stride, square, count, arithmetic_of(precision), CUBLAS_GEMM_DEFAULT),
               kDoing);
    launch(kDoing, add_parts, Grid::covering(std::ssize(result)), queue(), parts, count, rows.stride,
           rows.factors, total);
    first += length * count;
  }
  download(result.data(), total, result.size() * sizeof(double));
  return result;
}

void CudaBackend::multiply(const Rows& rows, const float* matrix, const Rows& product, Precision precision) {
  if (rows.count == 0) return;
  check_blas(HALFSTEP_BLAS(cublasGemmEx_64)(blas(), CUBLAS_OP_N, CUBLAS_OP_N, rows.stride, rows.count,
                                            rows.stride, &kOne, matrix, CUDA_R_32F, rows.stride, rows.data,
                                            CUDA_R_32F, rows.stride, &kZero, product.data, CUDA_R_32F,
                                            product.stride, arithmetic_of(precision), CUBLAS_GEMM_DEFAULT),
             "rotating factors");
}

void CudaBackend::rotate_table(const Table& table, const Rows& shape, const float* matrix,
                               const Table& product) {
  const cudaDataType type = table.storage == Storage::kFloat16 ? CUDA_R_16F : CUDA_R_32F;
  const int stride = shape.stride;
  const Table stored{scratch<float>(Offset{stride} * stride), table.storage};
  publish({const_cast<float*>(matrix), stride, stride, stride}, stored, 0);
  check_blas(
      HALFSTEP_BLAS(cublasGemmEx_64)(blas(), CUBLAS_OP_N, CUBLAS_OP_N, stride, shape.count, stride, &kOne,
                                     stored.data, type, stride, table.data, type, stride, &kZero,
                                     product.data, type, stride, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
      "rotating the factor table");
}

}  // namespace halfstep::cuda
