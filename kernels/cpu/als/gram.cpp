// The Gram matrix of rows that are rounded to whole numbers. Those are held as doubles, in which the products
// of a block of rows add up without rounding, and the blocks are then added as integers.

#include <mutex>

#include "base/parallel.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/product.hpp"

namespace halfstep::cpu {
namespace {

/// A product is below 2^46, so 2^7 of them fit in a double's 53 bits, and 2^17 in an int64.
constexpr Offset kBlockRows = 1 << 7;
constexpr Offset kMostRowsASum = 1 << 17;
constexpr int kPanelColumns = kStrideMultiple;

class TriangleSums {
 public:
  explicit TriangleSums(const Rows& shape)
      : sums(triangle_index(shape.factors, 0), 0),
        whole_(kBlockRows * shape.stride),
        products_(Offset{shape.factors} * kPanelColumns) {}

  void add_block(const Rows& rows, float scale) {
    // Adding this leaves a double no room for a fraction.
    constexpr double kRounder = 0x1.8p52;
    for (Offset i = 0; i < rows.elements(); ++i)
      whole_[i] = double{rows.data[i]} * scale + kRounder - kRounder;

    const View<const double> whole{whole_.data(), rows.count, rows.stride};
    for (int left = 0; left < rows.factors; left += kPanelColumns) {
      multiply_block(whole.block(0, left, rows.count, rows.factors - left).transposed(),
                     whole.block(0, left, rows.count, kPanelColumns), products_.data());
      for (Offset i = left; i < rows.factors; ++i) {
        for (Offset j = 0; j < kPanelColumns && left + j <= i; ++j)
          sums[triangle_index(i, left + j)] +=
              static_cast<std::int64_t>(products_[(i - left) * kPanelColumns + j]);
      }
    }
  }

  Array<std::int64_t> sums;

 private:
  Array<double> whole_;
  Array<double> products_;
};

}  // namespace

void CpuBackend::add_gram(const Rows& rows, float scale, Precision /*precision*/, WideSum* triangle) {
  std::mutex lock;
  const Offset share = ceil_div<Offset>(rows.count, omp_get_max_threads());
  parallel_blocks(rows.count, std::clamp(share, kBlockRows, kMostRowsASum), [&](Offset begin, Offset end) {
    TriangleSums own(rows);
    vectorized([&] {
      for (Offset row = begin; row < end; row += kBlockRows)
        own.add_block(
            rows.slice(static_cast<Index>(row), static_cast<Index>(std::min(kBlockRows, end - row))), scale);
    });
    const std::scoped_lock turn(lock);
    for (std::size_t i = 0; i < own.sums.size(); ++i) triangle[i] += WideSum::of(own.sums[i]);
  });
}

}  // namespace halfstep::cpu
