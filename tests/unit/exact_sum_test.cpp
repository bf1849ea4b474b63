#include "base/exact_sum.hpp"

#include <algorithm>
#include <random>

#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

template <class T>
double sum_of(const std::vector<T>& terms) {
  ExactSum<T> sum;
  for (const T term : terms) sum += term;
  return sum.value();
}

template <class T>
class ExactSums : public testing::Test {};
using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(ExactSums, Floats);

TYPED_TEST(ExactSums, OneTermComesBackAsItWas) {
  using Limits = std::numeric_limits<TypeParam>;
  for (const TypeParam term : {TypeParam{0}, TypeParam{1}, Limits::denorm_min(), Limits::min(),
                               Limits::max() / 2, Limits::epsilon() + 1, static_cast<TypeParam>(0.1)}) {
    EXPECT_EQ(sum_of<TypeParam>({term}), term);
    EXPECT_EQ(sum_of<TypeParam>({-term}), -term);
  }
}

TYPED_TEST(ExactSums, CancellingLosesNothingInAnyOrderOrDivision) {
  std::mt19937 random(1);
  const auto remainder = static_cast<TypeParam>(-3.7e-30);
  std::vector<TypeParam> terms{remainder};
  for (const float number : random_numbers(2000, 1)) {
    const TypeParam term = std::ldexp(TypeParam{number} / 3, static_cast<int>(random() % 240) - 120);
    terms.insert(terms.end(), {term, term, -2 * term});
  }
  for (const std::size_t parts : {1, 2, 7}) {
    std::ranges::shuffle(terms, random);
    std::vector<ExactSum<TypeParam>> sums(parts);
    for (const TypeParam term : terms) sums[random() % parts] += term;
    for (std::size_t i = 1; i < parts; ++i) sums[0] += sums[i];
    EXPECT_EQ(sums[0].value(), remainder);
  }
}

TEST(ExactSum, OfFloatsMayPassTheirRange) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  EXPECT_EQ(sum_of(std::vector(1 << 20, kLargest)), 0x1p20 * kLargest);
}

}  // namespace
}  // namespace halfstep::test
