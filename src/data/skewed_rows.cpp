#include "data/skewed_rows.hpp"

#include <numeric>

#include "base/parallel.hpp"
#include "base/random.hpp"

namespace halfstep {

SkewedRows::SkewedRows(Index rows, Offset entries, const Skew& skew, std::uint64_t key)
    : ends_(rows), guide_(rows) {
  parallel_for(rows, kEntryBlock,
               [&](Index row) { ends_[row] = std::exp(skew.sigma * to_normal(draw(key, row))); });
  // Capping some weights leaves more entries to the others, which may then reach the cap themselves.
  for (int round = 0; round < 30 && std::isfinite(skew.cap); ++round) {
    const double scale = static_cast<double>(entries) / std::reduce(ends_.begin(), ends_.end());
    for (double& weight : ends_) weight = std::min(weight * scale, skew.cap);
  }
  std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
  const double total = ends_.back();
  for (double& end : ends_) end = end / total * rows;
  for (Index place = 0, row = 0; place < rows; guide_[place++] = row) {
    while (ends_[row] <= place) ++row;
  }
}

Index SkewedRows::operator()(std::uint64_t bits) const {
  const double place = to_uniform(bits) * static_cast<double>(ends_.size());
  Index row = guide_[static_cast<std::size_t>(place)];
  while (ends_[row] <= place) ++row;
  return row;
}

}  // namespace halfstep
