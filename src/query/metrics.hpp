#pragma once

// The metrics of docs/evaluation.md. Every rank calls what takes a Communicator, and comes to the same.

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "base/exact_sum.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "halfstep/query.hpp"

namespace halfstep {

/// The ranking metrics of one list.
struct RankingScores {
  double recall = 0;
  double ndcg = 0;
  double precision = 0;
  double map = 0;
  double hit_rate = 0;
};
/// Of each of a rank's users.
using UserScores = std::vector<RankingScores>;

struct RankingMetric {
  const char* name;
  double RankingScores::* of_user;
  double Metrics::* mean;
};
inline constexpr std::array kRankingMetrics{
    RankingMetric{"recall", &RankingScores::recall, &Metrics::recall},
    RankingMetric{"ndcg", &RankingScores::ndcg, &Metrics::ndcg},
    RankingMetric{"precision", &RankingScores::precision, &Metrics::precision},
    RankingMetric{"map", &RankingScores::map, &Metrics::map},
    RankingMetric{"hit_rate", &RankingScores::hit_rate, &Metrics::hit_rate}};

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

// All sums are exact, since they decide which iteration and which trial are kept.
using ErrorSums = Errors<ExactSum<double>>;

/// Of term(i) over [0, count) on all ranks.
template <class Term>
double sum_over_users(Communicator& ranks, std::size_t count, const Term& term) {
  return sum_values(ranks, parallel_sum<ExactSum<double>>(count, kEntryBlock, term)).value();
}

/// Throws InputError unless there are some, all distinct and at least 1.
void check_cutoffs(std::span<const int> all_k);

/// Of the first k places. `wanted` ascends, and may have items that no list can hold.
RankingScores score_list(std::span<const ScoredItem> list, std::span<const Index> wanted, int k);
inline Errors<double> score_error(double error) { return {error * error, std::abs(error), 1}; }

/// The errors alone, if there are any.
Metrics to_metrics(const ErrorSums& errors);
Metrics with_errors(Metrics ranking, const Metrics& errors);
/// Without coverage and errors.
Metrics mean_of(Communicator& ranks, const UserScores& scores);

/// Half the width of a 95% interval for a mean, from the squares of its terms' distances from it.
/// It is infinite for fewer than two users.
double half_width(double squares, Index users);
/// For mean_of(), where no score is below `least` or above 1.
Interval interval_of(Communicator& ranks, const UserScores& scores, double least);

}  // namespace halfstep
