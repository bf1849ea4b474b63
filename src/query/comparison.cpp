// Two models on the same rows. A user's luck is then the same for both, and drops out of their difference.

#include "query/comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <tuple>

#include "query/evaluator.hpp"

namespace halfstep {
namespace {

/// A model, and its rows for the test's ids.
struct Contender {
  Contender(const Model& own, const Interactions& test)
      : model(own), users(test.users.rows_in(own.users.ids)), items(test.items.rows_in(own.items.ids)) {}

  [[nodiscard]] bool can_rank(const Entry& entry, const EvaluationOptions& options) const {
    if (model.options.feedback == Feedback::kImplicit && entry.value <= 0) return false;
    if (users[entry.user] < 0) return options.unknown == UnknownUsers::kPopular;
    return options.keep_seen || !was_trained_on(model, users[entry.user], items[entry.item]);
  }
  [[nodiscard]] bool can_rate(const Entry& entry) const {
    return model.options.feedback == Feedback::kExplicit && users[entry.user] >= 0 && items[entry.item] >= 0;
  }
  [[nodiscard]] double error_of(const Entry& entry) const {
    return model.score(users[entry.user], items[entry.item]) - entry.value;
  }

  const Model& model;
  std::vector<Index> users;
  std::vector<Index> items;
};

using PairedErrors = std::array<Errors<double>, 2>;

/// Both models' errors for each user, on the rows that both can rate.
std::vector<PairedErrors> errors_by_user(const Contender& own, const Contender& other, Interactions& test) {
  // A user's sums must not depend on the order in which their rows came to this rank.
  std::ranges::sort(test.entries, {},
                    [](const Entry& entry) { return std::tuple(entry.user, entry.item, entry.value); });
  std::vector<PairedErrors> sums(test.users.size());
  for (const Entry& entry : test.entries) {
    if (!own.can_rate(entry) || !other.can_rate(entry)) continue;
    sums[entry.user][0] += score_error(own.error_of(entry));
    sums[entry.user][1] += score_error(other.error_of(entry));
  }
  std::erase_if(sums, [](const PairedErrors& user) { return user[0].count == 0; });
  return sums;
}

/// With the errors alone. Those are means over rows, of which a user's are not independent. So each user's
/// term is how far they move the difference, to first order.
Comparison compare_errors(Communicator& ranks, const std::vector<PairedErrors>& sums) {
  const Index users = sum_values(ranks, static_cast<Index>(sums.size()));
  if (users == 0) return {};
  const auto total = [&](const auto& term) {
    return sum_over_users(ranks, sums.size(), [&](std::size_t i) { return term(sums[i]); });
  };
  const double rows = total([](const PairedErrors& user) { return static_cast<double>(user[0].count); });

  Comparison result;
  const auto add = [&](std::optional<double> Metrics::* metric, double Errors<double>::* sum, bool rooted) {
    std::array<double, 2> means{};
    std::array<double, 2> figures{};
    std::array<double, 2> slopes{};
    for (const std::size_t side : {0, 1}) {
      means[side] = total([&](const PairedErrors& user) { return user[side].*sum; }) / rows;
      figures[side] = rooted ? std::sqrt(means[side]) : means[side];
      slopes[side] = rooted && figures[side] > 0 ? 0.5 / figures[side] : 1;
    }
    const double squares = total([&](const PairedErrors& user) {
      const auto moved = [&](std::size_t side) {
        return slopes[side] * (user[side].*sum - means[side] * static_cast<double>(user[side].count));
      };
      return std::pow((moved(0) - moved(1)) * users / rows, 2);
    });
    const double difference = figures[0] - figures[1];
    result.other.*metric = figures[1];
    result.difference.*metric = difference;
    result.interval.low.*metric = difference - half_width(squares, users);
    result.interval.high.*metric = difference + half_width(squares, users);
  };
  add(&Metrics::rmse, &Errors<double>::squared, true);
  add(&Metrics::mae, &Errors<double>::absolute, false);
  return result;
}

UserScores less(UserScores scores, const UserScores& others) {
  for (std::size_t i = 0; i < scores.size(); ++i) {
    for (const RankingMetric& metric : kRankingMetrics)
      scores[i].*metric.of_user -= others[i].*metric.of_user;
  }
  return scores;
}

}  // namespace

std::vector<Comparison> compare_models(Context& context, Communicator& ranks, const Model& model,
                                       Interactions test, const EvaluationOptions& options) {
  const Contender own(model, test);
  const Contender other(*options.against, test);
  const std::vector<bool> allowed = allowed_among(test.items, options);
  std::erase_if(test.entries, [&](const Entry& entry) {
    return !allowed[entry.item] || !own.can_rank(entry, options) || !other.can_rank(entry, options);
  });
  const Comparison errors = test.values == ValueKind::kNone
                                ? Comparison()
                                : compare_errors(ranks, errors_by_user(own, other, test));

  // Neither leaves out any of these rows, so both have the same users in the same order.
  const Evaluator first(ranks, own.model, test, options);
  const Evaluator second(ranks, other.model, test, options);
  const Lists own_lists = first.lists_of_model(context);
  const Lists other_lists = second.lists_of_model(context);
  std::vector<Comparison> results;
  for (const int k : options.k) {
    const UserScores gains = less(first.score(own_lists, k), second.score(other_lists, k));
    const Interval interval = interval_of(ranks, gains, -1);
    Comparison& result = results.emplace_back(Comparison{
        first.counts().users,
        with_errors(second.measure(other_lists, k), errors.other),
        with_errors(mean_of(ranks, gains), errors.difference),
        {with_errors(interval.low, errors.interval.low), with_errors(interval.high, errors.interval.high)}});
    result.difference.coverage = first.measure(own_lists, k).coverage - result.other.coverage;
  }
  return results;
}

}  // namespace halfstep
