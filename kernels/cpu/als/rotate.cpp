// A side's rows times a square matrix.

#include "base/parallel.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/product.hpp"

namespace halfstep::cpu {

// `product` may be `rows`.
void CpuBackend::rotate(const Rows& rows, const float* matrix, const Rows& product, Precision /*precision*/) {
  // A multiple of the product's tile, and few enough to stay in the first cache at 64 factors.
  constexpr Offset kRotatedRows = 96;
  parallel_blocks(rows.count, kRotatedRows, [&](Offset begin, Offset end) {
    Array<float> block((end - begin) * rows.stride);
    std::copy(rows[begin], rows[end], block.data());
    vectorized([&] {
      multiply_block<float>({block.data(), end - begin, rows.factors, rows.stride},
                            {matrix, rows.factors, rows.stride}, product[begin]);
    });
  });
}

void CpuBackend::rotate_table(const Table& table, const Rows& shape, const float* matrix) {
  const Rows rows{static_cast<float*>(table.data), shape.count, shape.factors, shape.stride};
  rotate(rows, matrix, rows, Precision::kFp32);
}

void CpuBackend::publish_rotated(const Rows& rows, const float* matrix, const Table& table, Index first) {
  Rows product = rows;
  product.data = static_cast<float*>(table.data) + Offset{first} * rows.stride;
  rotate(rows, matrix, product, Precision::kFp32);
}

}  // namespace halfstep::cpu
