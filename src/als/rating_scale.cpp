#include "als/rating_scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "base/exact_sum.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"

namespace halfstep {
namespace {

/// The largest of some ratings, and how many have it.
struct Top {
  float value = -std::numeric_limits<float>::infinity();
  Offset count = 0;

  Top& operator+=(const Top& other) {
    if (other.value > value) return *this = other;
    if (other.value == value) count += other.count;
    return *this;
  }
};

/// A user's entries are on one rank and in one order, so only the users' sums need to be added exactly.
double deviation_of(Communicator& ranks, const Ratings& ratings) {
  const auto squares = parallel_sum<ExactSum<double>>(ratings.own_users(), 16 * kRowBlock, [&](Index row) {
    double sum = 0;
    for (Offset i = ratings.own.offsets[row]; i < ratings.own.offsets[row + 1]; ++i) {
      const double distance = ratings.own.values[i] - ratings.summary.mean_value;
      sum += distance * distance;
    }
    return sum;
  });
  return std::sqrt(sum_values(ranks, squares).value() / static_cast<double>(ratings.summary.entries));
}

/// What one star of five comes to in these ratings.
double size_of_star(Communicator& ranks, const Ratings& ratings, bool biased) {
  const Array<float>& values = ratings.own.values;
  const Top top = sum_values(
      ranks, parallel_sum<Top>(values.size(), kEntryBlock, [&](std::size_t i) { return Top{values[i], 1}; }));
  const double deviation = deviation_of(ranks, ratings);
  // Many ratings reach the top of a scale, and few that of a measurement. Stars deviate by 2 at the most.
  const double fifth = top.value / 5.0;
  if (top.count * 100 >= ratings.summary.entries && deviation >= 0.4 * fifth && deviation <= 2.1 * fifth)
    return fifth;
  // Too strong a ridge does less harm than too weak a one, so a star is taken to be above the deviation.
  // Without biases the factors also carry the mean, however little the ratings stray from it.
  return std::max(1.1 * deviation, biased ? 0 : std::abs(ratings.summary.mean_value) / 10);
}

/// So that a job file reads well.
double to_digits(double number, int digits) {
  const std::string text = fmt::format("{:.{}g}", number, digits);
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

TrainOptions resolve_scale(Communicator& ranks, const Ratings& ratings, const TrainOptions& given,
                           TrainOptions resolved) {
  if (resolved.feedback == Feedback::kImplicit) return resolved;
  if (follows_ratings(given)) {
    const double star = size_of_star(ranks, ratings, resolved.bias);
    if (star > 0) resolved.rating_scale = to_digits(std::clamp(star, 1e-12, 1e12), 3);
  }
  if (resolved.rating_scale == 1) resolved.rating_scale.reset();
  if (resolved.rating_scale && !given.regularization)
    resolved.regularization = to_digits(resolved.regularization.value() * *resolved.rating_scale, 12);
  return resolved;
}

}  // namespace halfstep
