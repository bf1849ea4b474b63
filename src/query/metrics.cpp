#include "query/metrics.hpp"

#include <algorithm>
#include <cmath>

namespace halfstep {

RankingScores<double> score_list(std::span<const ScoredItem> list, std::span<const Index> wanted, int k) {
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
  const Offset most_hits = std::min<Offset>(k, std::ssize(wanted));
  double best_gain = 0;
  for (Offset place = 0; place < most_hits; ++place) best_gain += discount(place);
  return {hits / static_cast<double>(wanted.size()), gain / best_gain, hits / k,
          precisions / static_cast<double>(most_hits), hits > 0 ? 1.0 : 0.0};
}

Metrics to_metrics(const RankingSums& ranking, Index users, const ErrorSums& errors) {
  const double count = std::max(users, 1);
  Metrics metrics;
  metrics.recall = ranking.recall.value() / count;
  metrics.ndcg = ranking.ndcg.value() / count;
  metrics.precision = ranking.precision.value() / count;
  metrics.map = ranking.average_precision.value() / count;
  metrics.hit_rate = ranking.hits.value() / count;
  if (errors.count > 0) {
    metrics.rmse = std::sqrt(errors.squared.value() / static_cast<double>(errors.count));
    metrics.mae = errors.absolute.value() / static_cast<double>(errors.count);
  }
  return metrics;
}

}  // namespace halfstep
