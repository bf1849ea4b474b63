#include "linalg/gram.hpp"

#include "base/square.hpp"

namespace halfstep {

Gram::Gram(int factors, float largest, Precision precision)
    : factors_(factors),
      scale_(gram_range(precision) / std::max(largest, 0x1p-100F)),
      precision_(precision) {}

void Gram::add(Backend& backend, const Rows& rows) {
  const Array<WideSum> before = std::exchange(triangle_, backend.gram(rows, scale_, precision_));
  for (std::size_t i = 0; i < before.size(); ++i) triangle_[i] += before[i];
}

Array<double> Gram::total(Communicator& ranks) && {
  triangle_.resize(triangle_index(factors_, 0), WideSum{});
  static_assert(sizeof(WideSum) == 2 * sizeof(std::int64_t));
  ranks.all_reduce({reinterpret_cast<std::int64_t*>(triangle_.data()), 2 * triangle_.size()});
  const double squared_unit = 1 / (double{scale_} * scale_);
  Array<double> matrix(factors_ * factors_);
  const auto value_at = [&](Offset i, Offset j) {
    return triangle_[triangle_index(i, j)].value() * squared_unit;
  };
  parallel_blocks(factors_, rows_worth_a_thread(factors_), [&](Offset begin, Offset end) {
    for (Offset i = begin; i < end; ++i) {
      for (Offset j = 0; j <= i; ++j) matrix[i * factors_ + j] = value_at(i, j);
    }
    // Right of the diagonal, a few rows at a time, which read runs of the triangle.
    constexpr Offset kRun = 8;
    for (Offset top = begin; top < end; top += kRun) {
      for (Offset j = top; j < factors_; ++j) {
        for (Offset i = top; i < std::min(j, top + kRun); ++i) matrix[i * factors_ + j] = value_at(j, i);
      }
    }
  });
  return matrix;
}

}  // namespace halfstep
