#include <numeric>

#include "tests/support/reference.hpp"
#include "tests/support/sharded.hpp"
#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

constexpr std::array kRatings = {1.0F, 2.0F, 3.5F, 4.0F, 5.0F};
/// Likes and dislikes, with confidences on both sides of 1 and of 2 under `raw`.
constexpr std::array kOpinions = {0.1F, 0.5F, 1.0F, 3.0F, 20.0F, 1.0F, 2.0F, -1.0F, -4.0F};

/// Empty and one-entry rows, and both sides of every length at which a step, a tile or a kernel hands over.
constexpr std::array kEveryLength = {0,   1,   2,    7,    8,    9,    15,   16,   17,   31,
                                     32,  33,  47,   48,   49,   63,   64,   65,   127,  128,
                                     129, 597, 1024, 1025, 4096, 4097, 8192, 8193, 16385};
constexpr std::array kModestLengths = {0, 1, 16, 17, 32, 33, 200, 256, 257, 1025};

/// Factors with a common part and unequal spreads, so that their Gram matrix is far from diagonal.
Side random_side(const Ids& ids, int factors, std::uint64_t seed, float scale) {
  Side side{ids, random_numbers(static_cast<std::size_t>(ids.size()) * factors, seed),
            random_numbers(ids.size(), ~seed, 0.3F * scale)};
  for (std::size_t i = 0; i < side.factors.size(); ++i) {
    side.factors[i] = (side.factors[i] * (i % factors % 3 == 0 ? 1.5F : 0.7F) + 0.25F) * scale /
                      std::sqrt(static_cast<float>(factors));
  }
  return side;
}

class HalfSteps : public OnDevice {
 protected:
  static TrainOptions converging(Feedback feedback, int factors) {
    TrainOptions options = with(feedback, factors);
    options.cg = {100, 1e-6};
    if (feedback == Feedback::kImplicit) options.alpha = 2;
    return options;
  }

  struct Outcome {
    Side solved;
    RowSummary summary;
    TrainOptions options;
  };

  [[nodiscard]] Outcome half_step(const Interactions& data, const TrainOptions& options, Axis axis,
                                  const Side& users, const Side& items) const {
    const Ratings ratings = merge_ratings(context(), data, {});
    ShardedAls own(context(), ratings, resolve_feedback(options, data.values));
    own.als.start_from(Axis::kUsers, ratings.users, users);
    own.als.start_from(Axis::kItems, ratings.items, items);
    own.als.half_step(axis);
    const Factors& solved = own.als.factors(axis);
    return {solved.collect(context().communicator()), solved.summary, own.options};
  }

  /// Checks every row, and the loss, against float64.
  void check(const Interactions& data, const TrainOptions& options, Axis axis = Axis::kUsers,
             float scale = 1) const {
    SCOPED_TRACE(testing::Message() << name_of(options.feedback.value()) << ", " << options.factors
                                    << " factors, bias " << options.bias << ", "
                                    << name_of(options.confidence) << ", " << name_of(options.ridge));
    // The start is small, as in training:
    // float32 cannot find a solution that is lost in its start's rounding.
    const Side users = random_side(data.users, options.factors, 1, axis == Axis::kUsers ? 1e-3F : scale);
    const Side items = random_side(data.items, options.factors, 2, axis == Axis::kItems ? 1e-3F : scale);
    const Outcome outcome = half_step(data, options, axis, users, items);
    const ExactRows exact = axis == Axis::kUsers
                                ? solve_users_exactly(data, items, outcome.options)
                                : solve_users_exactly(transposed(data), users, outcome.options);
    std::vector<double> all_actual;
    std::vector<double> all_exact;
    for (Offset row = 0; row < std::ssize(exact.rows); ++row) {
      const float* factors = &outcome.solved.factors[row * options.factors];
      std::vector<double> actual(factors, factors + options.factors);
      if (outcome.options.bias) actual.push_back(outcome.solved.bias[row]);
      all_actual.insert(all_actual.end(), actual.begin(), actual.end());
      all_exact.insert(all_exact.end(), exact.rows[row].begin(), exact.rows[row].end());
      if (std::ranges::all_of(exact.rows[row], [](double x) { return x == 0; })) {
        ASSERT_EQ(actual, exact.rows[row]) << "row " << row;
      } else if (options.factors > 3) {  // with fewer, a row's solution is now and then nearly 0 by chance
        ASSERT_LT(relative_error(actual, exact.rows[row]), tolerance()) << "row " << row;
      }
    }
    EXPECT_LT(relative_error(all_actual, all_exact), tolerance());
    EXPECT_NEAR(outcome.summary.loss.value() / exact.loss, 1, tolerance() / 5);
    EXPECT_EQ(outcome.summary.rescued, 0) << "float64 had to rescue the kernel under test";
  }

  void check_both_feedbacks(std::span<const int> lengths, int factors, Solver solver = Solver::kCg) const {
    const Index items = std::ranges::max(lengths) + 100;
    for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
      TrainOptions options = converging(feedback, factors);
      options.solver = solver;
      check(feedback == Feedback::kExplicit ? with_row_lengths(lengths, items, kRatings)
                                            : with_row_lengths(lengths, items, kOpinions),
            options);
    }
  }
};

TEST_P(HalfSteps, KnownAnswers) {
  const Interactions data = dense({{3, 1, kAbsent}});
  const auto user_factor = [&](Feedback feedback, Confidence confidence, Ridge ridge) {
    TrainOptions options = converging(feedback, 1);
    options.confidence = confidence;
    options.ridge = ridge;
    options.regularization = 0.5;
    options.bias = false;
    return half_step(data, options, Axis::kUsers, {data.users, {0.1F}}, {data.items, {1, 2, 3}})
        .solved.factors[0];
  };
  EXPECT_NEAR(user_factor(Feedback::kImplicit, Confidence::kRaw, Ridge::kPlain), 10 / 23.5, 1e-5);
  EXPECT_NEAR(user_factor(Feedback::kImplicit, Confidence::kLinear, Ridge::kPlain), 13 / 28.5, 1e-5);
  EXPECT_NEAR(user_factor(Feedback::kImplicit, Confidence::kLinear, Ridge::kCount), 13 / 29.0, 1e-5);
  EXPECT_NEAR(user_factor(Feedback::kImplicit, Confidence::kLinear, Ridge::kWeighted), 13 / 33.0, 1e-5);
  EXPECT_NEAR(user_factor(Feedback::kExplicit, Confidence::kLog, Ridge::kWeighted), 5 / 6.0, 1e-5);
}

TEST_P(HalfSteps, NonnegativeRowsOfEveryKernel) {
  constexpr std::array kLengths = {0, 1, 16, 33, 33, 33, 200, 4097};
  for (const int factors : {5, 40, 70, 128, 130}) {
    if (GetParam() == Setup::kCpu && factors > 40) break;
    for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
      TrainOptions options = converging(feedback, factors);
      options.nonnegative = true;
      options.sweeps = 1000;
      options.solver = factors == 5 && feedback == Feedback::kImplicit ? Solver::kExact : Solver::kCg;
      check(feedback == Feedback::kExplicit ? with_row_lengths(kLengths, 4200, kRatings)
                                            : with_row_lengths(kLengths, 4200, kOpinions),
            options);
    }
  }
}

TEST_P(HalfSteps, EveryObjectiveOnBothSides) {
  std::vector<int> lengths(597);
  for (std::size_t user = 0; user < lengths.size(); ++user) lengths[user] = static_cast<int>(user % 44);
  for (const Ridge ridge : {Ridge::kWeighted, Ridge::kCount, Ridge::kTotal, Ridge::kPlain}) {
    for (const Axis axis : {Axis::kUsers, Axis::kItems}) {
      for (const bool bias : {false, true}) {
        TrainOptions options = converging(Feedback::kExplicit, 21);
        options.ridge = ridge;
        options.bias = bias;
        check(with_row_lengths(lengths, 43, kRatings), options, axis);
      }
      for (const Confidence confidence :
           {Confidence::kLog, Confidence::kLinear, Confidence::kBinary, Confidence::kRaw}) {
        TrainOptions options = converging(Feedback::kImplicit, 21);
        options.ridge = ridge;
        options.confidence = confidence;
        check(with_row_lengths(lengths, 43, kOpinions), options, axis);
      }
    }
  }
}

TEST_P(HalfSteps, EveryRowLengthAtEveryFusedWidth) {
  for (const int factors : {1, 31, 32, 33, 64, 65, 100, 104, 105, 128})
    check_both_feedbacks(kEveryLength, factors);
}

TEST_P(HalfSteps, MoreFactorsThanTheFusedKernelHolds) {
  check_both_feedbacks(kEveryLength, 129);
  for (const int factors : {256, 257, 513}) check_both_feedbacks(kModestLengths, factors);
}

TEST_P(HalfSteps, UpToTheMostFactors) {
  check_both_feedbacks(std::array{1, 17, 33}, 1025);
  check(with_row_lengths(std::array{16, 1025}, 1100, kRatings),
        converging(Feedback::kExplicit, kMostFactors));
}

TEST_P(HalfSteps, RowsOfTheMostPiecesTakeWavesOfTheirOwn) {
  const TrainOptions options = converging(Feedback::kExplicit, mixed() ? 130 : 4);
  check(with_row_lengths(std::array{270'000, 262'144, 600, 40}, 270'000, kRatings), options);
}

TEST_P(HalfSteps, TheLastStepIsTheSameWithoutItsProduct) {
  for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
    const Interactions data = with_row_lengths(std::array{40, 300, 700}, 800, kRatings);
    const Side users = random_side(data.users, 130, 1, 1);
    const Side items = random_side(data.items, 130, 2, 1);
    TrainOptions options = converging(feedback, 130);
    options.cg = {2, 0};
    const Outcome without = half_step(data, options, Axis::kUsers, users, items);
    options.cg.tolerance = 1e-7;
    const Outcome whole = half_step(data, options, Axis::kUsers, users, items);
    // Two kernels, which the compiler may round differently.
    EXPECT_LT(relative_error(without.solved.factors, whole.solved.factors), 1e-5);
    EXPECT_NEAR(without.summary.loss.value() / whole.summary.loss.value(), 1, 1e-5);
    EXPECT_EQ(without.summary.capped, 3);
  }
}

TEST_P(HalfSteps, ManyRowsThatShareARing) {
  std::vector<int> lengths(900);
  for (std::size_t user = 0; user < lengths.size(); ++user) lengths[user] = static_cast<int>(user * 7 % 190);
  for (const int factors : {3, 48, 100, 128}) check_both_feedbacks(lengths, factors);
}

TEST_P(HalfSteps, ExactSolver) {
  check_both_feedbacks(kEveryLength, 5, Solver::kExact);
  // At this size the GPU takes 27 entries at a time.
  check_both_feedbacks(std::array{0, 1, 27, 28, 60}, 300, Solver::kExact);
}

TEST_P(HalfSteps, WeightsBeyondTheRangeOf16Bits) {
  TrainOptions options = converging(Feedback::kImplicit, 40);
  options.confidence = Confidence::kLinear;
  check(with_row_lengths(kModestLengths, 1100, std::array{1.0F, 5.0F, 70.0F, 352698.0F}), options);
}

TEST_P(HalfSteps, NoToleranceIsAbsolute) {
  TrainOptions options = converging(Feedback::kExplicit, 40);
  options.bias = false;
  options.regularization = 0.08e-4;
  check(with_row_lengths(kModestLengths, 1100, std::array{1e-4F, 3e-4F, 5e-4F}), options, Axis::kUsers,
        1e-2F);
  options.regularization = 0.08e10;
  check(with_row_lengths(kModestLengths, 1100, std::array{1e2F, 3e2F, 5e2F}), options, Axis::kUsers, 1e5F);
}

TEST_P(HalfSteps, RowsThatOverflowFloat32AreSolvedAgainAndCounted) {
  const Interactions data = with_row_lengths(std::array{40, 50}, 60, std::array{1e12F, 5e11F});
  TrainOptions options = converging(Feedback::kExplicit, 4);
  options.bias = false;
  const Side items = random_side(data.items, 4, 2, 1e8F);
  const Outcome outcome = half_step(data, options, Axis::kUsers, random_side(data.users, 4, 1, 1), items);
  EXPECT_EQ(outcome.summary.rescued, 2);
  EXPECT_LT(relative_error(std::span(outcome.solved.factors).first(4),
                           solve_users_exactly(data, items, outcome.options).rows[0]),
            tolerance());
}

TEST_P(HalfSteps, CgStartsWarmAndCountsRowsThatHitTheCap) {
  const Interactions data = with_row_lengths(std::array{70, 90, 300}, 400, kRatings);
  TrainOptions options = converging(Feedback::kExplicit, 50);
  const Side users = random_side(data.users, 50, 1, 1);
  const Side items = random_side(data.items, 50, 2, 1);
  Side solved = half_step(data, options, Axis::kUsers, users, items).solved;
  solved.ids = data.users;
  options.cg = {1, 1e-4};
  EXPECT_EQ(half_step(data, options, Axis::kUsers, users, items).summary.capped, 3);
  const Outcome warm = half_step(data, options, Axis::kUsers, solved, items);
  EXPECT_EQ(warm.summary.capped, 0);
  EXPECT_EQ(warm.solved.factors, solved.factors);
}

TEST_P(HalfSteps, ThePreconditionerSolvesAnIllConditionedRowInAFewSteps) {
  // The Gram matrix's eigenvalues span a factor of 900, over which plain CG would need dozens of steps.
  // The heavy weights make the row's matrix several times that, while the ridge stays what it is.
  constexpr int kFactors = 48;
  const Interactions data = with_row_lengths(std::array{1500, 3000, 5000}, 6000, std::array{1.0F});
  Side items{data.items, random_numbers(std::size_t{6000} * kFactors, 3)};
  for (std::size_t i = 0; i < items.factors.size(); ++i)
    items.factors[i] *= std::pow(30.0F, -static_cast<float>(i % kFactors) / (kFactors - 1));
  TrainOptions options = converging(Feedback::kImplicit, kFactors);
  options.alpha = 200;
  options.ridge = Ridge::kPlain;
  options.regularization = 2000;
  options.cg = {3, 0};
  const Outcome outcome =
      half_step(data, options, Axis::kUsers, random_side(data.users, kFactors, 1, 1e-3F), items);
  const ExactRows exact = solve_users_exactly(data, items, outcome.options);
  for (Offset row = 0; row < 3; ++row)
    EXPECT_LT(
        relative_error(std::span(outcome.solved.factors).subspan(row * kFactors, kFactors), exact.rows[row]),
        0.02)
        << row;
}

INSTANTIATE_TEST_SUITE_P(On, HalfSteps, every_setup(), setup_name);

}  // namespace
}  // namespace halfstep::test
