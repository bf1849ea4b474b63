// Products of a side's rows: with themselves, and with a square matrix.

#include "base/parallel.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/product.hpp"

namespace halfstep::cpu {
namespace {

/// Rows a product: a multiple of the tile's, and few enough to stay in the first cache at 64 factors.
constexpr Offset kBlockRows = 96;

}  // namespace

std::vector<double> CpuBackend::gram(const Rows& rows, Precision /*precision*/) {
  const Offset size = rows.factors;
  // The slices depend on the sizes alone, so the order of the sum is the same with any number of threads.
  const Offset most_slices = std::clamp<Offset>((Offset{1} << 25) / (size * size), 1, 64);
  const Offset slice = round_up(std::max<Offset>(1, ceil_div(Offset{rows.count}, most_slices)), kBlockRows);
  std::vector<std::vector<double>> parts(ceil_div(Offset{rows.count}, slice));
  parallel_blocks(rows.count, slice, [&](Offset begin, Offset end) {
    std::vector<double>& part = parts[begin / slice];
    part.resize(size * size);
    Array<float> block(size * rows.stride);
    vectorized([&] {
      for (Offset row = begin; row < end; row += kBlockRows) {
        multiply_block({rows[row], 1, rows.stride}, rows[row], block.data(), rows.factors,
                       static_cast<int>(std::min(kBlockRows, end - row)), rows.stride);
        for (Offset i = 0; i < size; ++i) {
          for (Offset j = 0; j < size; ++j) part[i * size + j] += block[i * rows.stride + j];
        }
      }
    });
  });
  std::vector<double> total(size * size);
  for (const std::vector<double>& part : parts)
    std::ranges::transform(total, part, total.begin(), std::plus());
  return total;
}

void CpuBackend::multiply(const Rows& rows, const float* matrix, const Rows& product,
                          Precision /*precision*/) {
  parallel_blocks(rows.count, kBlockRows, [&](Offset begin, Offset end) {
    vectorized([&] {
      multiply_block({rows[begin], rows.stride, 1}, matrix, product[begin], static_cast<int>(end - begin),
                     rows.factors, rows.stride);
    });
  });
}

void CpuBackend::rotate_table(const Table& table, const Rows& shape, const float* matrix,
                              const Table& product) {
  const auto rows_of = [&](const Table& own) {
    return Rows{static_cast<float*>(own.data), shape.count, shape.factors, shape.stride};
  };
  multiply(rows_of(table), matrix, rows_of(product), Precision::kFp32);
}

}  // namespace halfstep::cpu
