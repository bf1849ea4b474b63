#pragma once

#include "kernels/common/cell_operations.hpp"

namespace halfstep::cpu {

/// map_reduce.cpp, matrix_products.cpp and invert.cpp define these.
template <class T>
class CpuMatrixKernels final : public MatrixKernels<T> {
 public:
  void map(Extent extent, const Mapper<T>& mapper) override;
  Tally total(Extent extent, const Reducer<T>& reducer) override;
  void reduce(Lines lines, const Reducer<T>& reducer, const TallyOutput<T>& output) override;
  void multiply(View<T> a, View<T> b, View<T> c, T alpha, T beta) override;
  void gram(View<T> a, View<T> c) override { multiply(a.transposed(), a, c, 1, 0); }
  void invert(View<T> a, View<T> inverse) override;
  void multiply_sparse(const SparseView<T>& a, View<T> b, View<T> c) override;
  void multiply_sampled(const SparseView<T>& pattern, View<T> a, View<T> b, View<T> c) override;
  void sort(const std::uint64_t* keys, Offset count, std::uint64_t* sorted) override;
};

}  // namespace halfstep::cpu
