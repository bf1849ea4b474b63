#include "halfstep/generate.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/parallel.hpp"
#include "halfstep/error.hpp"

namespace halfstep {
namespace {

constexpr Shape kLog{"log", 2'000, 500, 400'000, {1.0}, {2.0}, ShapeKind::kEvents};

bool same_pairs(const Interactions& first, const Interactions& second) {
  const auto pair_of = [](const Entry& entry) { return std::pair(entry.user, entry.item); };
  return first.users == second.users && first.items == second.items &&
         std::ranges::equal(first.entries, second.entries, {}, pair_of, pair_of);
}

std::vector<double> sorted_log_lengths(const Interactions& data) {
  std::vector<double> lengths(data.users.size());
  for (const Entry& entry : data.entries) ++lengths[entry.user];
  for (double& length : lengths) length = std::log(length);
  std::ranges::sort(lengths);
  return lengths;
}

TEST(Generate, EventsDependOnTheSeedAndNotOnThreads) {
  const Interactions data = generate(kLog, 1);
  EXPECT_EQ(std::ssize(data.entries), kLog.entries);
  EXPECT_EQ(data.values, ValueKind::kNone);
  const ThreadScope threads(5);
  EXPECT_TRUE(same_pairs(generate(kLog, 1), data));
  EXPECT_FALSE(same_pairs(generate(kLog, 2), data));
  EXPECT_THROW(generate(kLog.with_entries(0)), InputError);
}

TEST(Generate, EventsHaveTheSkewOfTheirShapeHoweverIdsAreSpelled) {
  Shape hex = kLog;
  hex.kind = ShapeKind::kHexEvents;
  const Interactions data = generate(hex);
  EXPECT_EQ(data.users.lines().size(), 33 * data.users.size());
  EXPECT_TRUE(data.users.find("157c4a7fb979371e4febd4273daeb242"));
  const std::vector<double> lengths = sorted_log_lengths(data);
  EXPECT_EQ(lengths, sorted_log_lengths(generate(kLog)));
  // A normal distribution's quartiles are 1.349 sigma apart.
  EXPECT_NEAR(lengths[lengths.size() * 3 / 4] - lengths[lengths.size() / 4], 1.349 * kLog.user_skew.sigma,
              0.1);
}

}  // namespace
}  // namespace halfstep
