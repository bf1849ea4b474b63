#include "query/metrics.hpp"

#include <algorithm>
#include <cmath>

namespace halfstep {

RankingSums RankingSums::of_list(std::span<const ScoredItem> list, std::span<const Index> wanted,
                                 Offset wanted_count, int k) {
  const auto discount = [](Offset place) { return 1 / std::log2(static_cast<double>(place) + 2); };
  double hits = 0;
  double gain = 0;
  double precisions = 0;
  for (Offset place = 0; place < std::ssize(list); ++place) {
    if (!std::ranges::binary_search(wanted, list[place].item)) continue;
    hits += 1;
    gain += discount(place);
    precisions += hits / static_cast<double>(place + 1);
  }
  const Offset most_hits = std::min<Offset>(k, wanted_count);
  double best_gain = 0;
  for (Offset place = 0; place < most_hits; ++place) best_gain += discount(place);
  return {hits / static_cast<double>(wanted_count), gain / best_gain, hits / k,
          precisions / static_cast<double>(most_hits), hits > 0 ? 1.0 : 0.0};
}

RankingSums& RankingSums::operator+=(const RankingSums& other) {
  recall += other.recall;
  ndcg += other.ndcg;
  precision += other.precision;
  average_precision += other.average_precision;
  hits += other.hits;
  return *this;
}

ErrorSums ErrorSums::of_error(double error) { return {error * error, std::abs(error), 1}; }

ErrorSums& ErrorSums::operator+=(const ErrorSums& other) {
  squared += other.squared;
  absolute += other.absolute;
  count += other.count;
  return *this;
}

Metrics to_metrics(const RankingSums& ranking, Index users, const ErrorSums& errors) {
  const double count = std::max(users, 1);
  Metrics metrics;
  metrics.recall = ranking.recall / count;
  metrics.ndcg = ranking.ndcg / count;
  metrics.precision = ranking.precision / count;
  metrics.map = ranking.average_precision / count;
  metrics.hit_rate = ranking.hits / count;
  if (errors.count > 0) {
    metrics.rmse = std::sqrt(errors.squared / static_cast<double>(errors.count));
    metrics.mae = errors.absolute / static_cast<double>(errors.count);
  }
  return metrics;
}

}  // namespace halfstep
