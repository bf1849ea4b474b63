#pragma once

#include "kernels/common/cell_operations.hpp"
#include "kernels/cuda/backend.hpp"

namespace halfstep::cuda {

/// map_reduce.cu, matrix_products.cpp, invert.cpp, sparse_products.cu and fused_nmf.cu define these.
template <class T>
class CudaMatrixKernels final : public MatrixKernels<T> {
 public:
  explicit CudaMatrixKernels(CudaBackend& gpu);

  void map(Extent extent, const Mapper<T>& mapper) override;
  Tally total(Extent extent, const Reducer<T>& reducer) override;
  void reduce(Lines lines, const Reducer<T>& reducer, const TallyOutput<T>& output) override;
  void multiply(View<T> a, View<T> b, View<T> c, T alpha, T beta) override;
  void gram(View<T> a, View<T> c) override;
  void invert(View<T> a, View<T> inverse) override;
  void multiply_sparse(const SparseView<T>& a, View<T> b, View<T> c) override;
  void multiply_sampled(const SparseView<T>& pattern, View<T> a, View<T> b, View<T> c) override;
  void sort(const std::uint64_t* keys, Offset count, std::uint64_t* sorted) override;
  [[nodiscard]] Offset fused_workspace(Extent x, Offset factors) const override;
  View<T> fused_gradient(const FusedGradient<T>& problem) override;

 private:
  CudaBackend& gpu_;
  /// Of the pieces of a reduction's lines, and then of the whole.
  Buffer<Tally> tallies_;
};

}  // namespace halfstep::cuda
