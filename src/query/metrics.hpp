#pragma once

// The metrics of docs/objectives.md.

#include <span>

#include "base/exact_sum.hpp"
#include "halfstep/query.hpp"

namespace halfstep {

/// The ranking metrics of one list, or their sums.
template <class Number>
struct RankingScores {
  Number recall{};
  Number ndcg{};
  Number precision{};
  Number average_precision{};
  Number hits{};

  template <class Other>
  RankingScores& operator+=(const RankingScores<Other>& other) {
    recall += other.recall;
    ndcg += other.ndcg;
    precision += other.precision;
    average_precision += other.average_precision;
    hits += other.hits;
    return *this;
  }
};

/// The error of one prediction, or the sums of many.
template <class Number>
struct Errors {
  Number squared{};
  Number absolute{};
  Offset count = 0;

  template <class Other>
  Errors& operator+=(const Errors<Other>& other) {
    squared += other.squared;
    absolute += other.absolute;
    count += other.count;
    return *this;
  }
};

// The sums are exact, since they decide which iteration and which trial are kept.
using RankingSums = RankingScores<ExactSum<double>>;
using ErrorSums = Errors<ExactSum<double>>;

/// At cut-off k. `wanted` ascends, and may have items that no list can hold.
RankingScores<double> score_list(std::span<const ScoredItem> list, std::span<const Index> wanted, int k);
inline Errors<double> score_error(double error) { return {error * error, std::abs(error), 1}; }

/// Coverage is left to the caller.
Metrics to_metrics(const RankingSums& ranking, Index users, const ErrorSums& errors);

}  // namespace halfstep
