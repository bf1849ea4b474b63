#pragma once

// The metrics of docs/objectives.md.

#include <span>

#include "halfstep/query.hpp"

namespace halfstep {

/// Sums of per-user ranking metrics.
struct RankingSums {
  double recall = 0;
  double ndcg = 0;
  double precision = 0;
  double average_precision = 0;
  double hits = 0;

  /// Of one list at cut-off k. `wanted` ascends, and `wanted_count` also counts items that no list can hold.
  static RankingSums of_list(std::span<const ScoredItem> list, std::span<const Index> wanted,
                             Offset wanted_count, int k);
  RankingSums& operator+=(const RankingSums& other);
};

struct ErrorSums {
  double squared = 0;
  double absolute = 0;
  Offset count = 0;

  static ErrorSums of_error(double error);
  ErrorSums& operator+=(const ErrorSums& other);
};

/// Coverage is left to the caller.
Metrics to_metrics(const RankingSums& ranking, Index users, const ErrorSums& errors);

}  // namespace halfstep
