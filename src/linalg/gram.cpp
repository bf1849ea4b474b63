#include "linalg/gram.hpp"

namespace halfstep {

Gram::Gram(int factors, float largest, Precision precision)
    : factors_(factors),
      scale_(gram_range(precision) / std::max(largest, 0x1p-100F)),
      precision_(precision),
      triangle_(triangle_index(factors, 0), WideSum{}) {}

void Gram::add(Backend& backend, const Rows& rows) {
  const Array<WideSum> more = backend.gram(rows, scale_, precision_);
  for (std::size_t i = 0; i < more.size(); ++i) triangle_[i] += more[i];
}

std::vector<double> Gram::total(Communicator& ranks) && {
  static_assert(sizeof(WideSum) == 2 * sizeof(std::int64_t));
  ranks.all_reduce({reinterpret_cast<std::int64_t*>(triangle_.data()), 2 * triangle_.size()});
  const double squared_unit = 1 / (double{scale_} * scale_);
  std::vector<double> matrix(factors_ * factors_);
  for (Offset i = 0; i < factors_; ++i) {
    for (Offset j = 0; j <= i; ++j)
      matrix[i * factors_ + j] = matrix[j * factors_ + i] =
          triangle_[triangle_index(i, j)].value() * squared_unit;
  }
  return matrix;
}

}  // namespace halfstep
