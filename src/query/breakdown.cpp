#include "query/breakdown.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/sharding.hpp"

namespace halfstep {
namespace {

/// With their bounds and sizes alone. histogram[n] users have n entries.
std::vector<ActivityGroup> quartiles_of(std::span<const Offset> histogram, Offset users) {
  std::vector<ActivityGroup> groups;
  Offset before = 0;
  Offset last_quartile = -1;
  for (Index entries = 0; entries < std::ssize(histogram); ++entries) {
    if (histogram[entries] == 0) continue;
    const Offset quartile = 4 * before / users;
    if (quartile != last_quartile) groups.push_back({.least_entries = entries});
    groups.back().most_entries = entries;
    groups.back().users += static_cast<Index>(histogram[entries]);
    before += histogram[entries];
    last_quartile = quartile;
  }
  return groups;
}

}  // namespace

Array<Offset> count_listed(Communicator& ranks, const Lists& lists, int k, Index items) {
  Array<Offset> listed(items, 0);
  for (Offset i = 0; i < lists.size(); ++i) {
    const std::span<const ScoredItem> list = lists[i];
    for (const ScoredItem& slot : list.first(std::min<std::size_t>(k, list.size()))) ++listed[slot.item];
  }
  ranks.all_reduce(listed);
  return listed;
}

Exposure exposure_of(std::span<const Offset> listed, std::span<const Offset> trained, Index users) {
  Exposure sums;
  double places = 0;
  for (std::size_t item = 0; item < listed.size(); ++item) {
    if (listed[item] == 0) continue;
    const auto times = static_cast<double>(listed[item]);
    const auto count = static_cast<double>(trained[item]);
    places += times;
    sums.novelty += times * std::log2(users / std::max(count, 1.0));
    sums.mean_popularity += times * count;
  }
  return places == 0 ? sums : Exposure{sums.novelty / places, sums.mean_popularity / places};
}

std::vector<ActivityGroup> group_by_activity(Communicator& ranks, std::span<const Index> entries,
                                             const UserScores& of_model, const UserScores& of_baseline) {
  const Index most = std::ranges::max(gather_values(ranks, entries.empty() ? 0 : std::ranges::max(entries)));
  const Array<Offset> histogram =
      count_over_ranks(ranks, std::ssize(entries), most + 1, [&](Offset i) { return entries[i]; });
  std::vector<ActivityGroup> groups = quartiles_of(histogram, sum_values<Offset>(ranks, std::ssize(entries)));
  for (ActivityGroup& group : groups) {
    const auto mean_within = [&](const UserScores& scores) {
      UserScores own;
      for (std::size_t i = 0; i < scores.size(); ++i) {
        if (entries[i] >= group.least_entries && entries[i] <= group.most_entries) own.push_back(scores[i]);
      }
      return mean_of(ranks, own);
    };
    group.model = mean_within(of_model);
    group.baseline = mean_within(of_baseline);
  }
  return groups;
}

std::string column_name(const RankingMetric& metric, std::optional<int> k) {
  return k ? fmt::format("{}_at_{}", metric.name, *k) : metric.name;
}

void add_columns(UserMetrics& table, const UserScores& scores, std::optional<int> k) {
  for (const RankingMetric& metric : kRankingMetrics) {
    Array<double> values(scores.size());
    std::ranges::transform(scores, values.begin(), metric.of_user);
    table.metrics.push_back({column_name(metric, k), std::move(values)});
  }
}

}  // namespace halfstep
