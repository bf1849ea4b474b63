#include "query/metrics.hpp"

#include <algorithm>
#include <limits>

#include "base/fail.hpp"

namespace halfstep {

void check_cutoffs(std::span<const int> all_k) {
  if (all_k.empty()) refuse("--k needs a number");
  for (const int k : all_k) {
    if (k < 1) refuse("--k must be at least 1, not {}", k);
    if (std::ranges::count(all_k, k) > 1) refuse("--k has {} twice", k);
  }
}

RankingScores score_list(std::span<const ScoredItem> list, std::span<const Index> wanted, int k) {
  const auto discount = [](Offset place) { return 1 / std::log2(static_cast<double>(place) + 2); };
  double hits = 0;
  double gain = 0;
  double precisions = 0;
  for (Offset place = 0; place < std::min<Offset>(k, std::ssize(list)); ++place) {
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

Metrics to_metrics(const ErrorSums& errors) {
  if (errors.count == 0) return {};
  const auto count = static_cast<double>(errors.count);
  return {.rmse = std::sqrt(errors.squared.value() / count), .mae = errors.absolute.value() / count};
}

Metrics with_errors(Metrics ranking, const Metrics& errors) {
  ranking.rmse = errors.rmse;
  ranking.mae = errors.mae;
  return ranking;
}

Metrics mean_of(Communicator& ranks, const UserScores& scores) {
  const double users = std::max(sum_values(ranks, static_cast<Index>(scores.size())), 1);
  Metrics means;
  for (const RankingMetric& metric : kRankingMetrics) {
    means.*metric.mean =
        sum_over_users(ranks, scores.size(), [&](std::size_t i) { return scores[i].*metric.of_user; }) /
        users;
  }
  return means;
}

double half_width(double squares, Index users) {
  constexpr double kNormalQuantile = 1.959963984540054;
  if (users < 2) return std::numeric_limits<double>::infinity();
  return kNormalQuantile * std::sqrt(squares / (users - 1) / users);
}

Interval interval_of(Communicator& ranks, const UserScores& scores, double least) {
  const Index users = sum_values(ranks, static_cast<Index>(scores.size()));
  const Metrics means = mean_of(ranks, scores);
  Interval interval;
  for (const RankingMetric& metric : kRankingMetrics) {
    const double mean = means.*metric.mean;
    const double squares = sum_over_users(ranks, scores.size(), [&](std::size_t i) {
      const double distance = scores[i].*metric.of_user - mean;
      return distance * distance;
    });
    interval.low.*metric.mean = std::max(mean - half_width(squares, users), least);
    interval.high.*metric.mean = std::min(mean + half_width(squares, users), 1.0);
  }
  return interval;
}

}  // namespace halfstep
