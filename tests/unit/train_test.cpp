#include <algorithm>
#include <random>
#include <set>

#include "tests/support/reference.hpp"
#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

const Interactions& sample() {
  static const Interactions kData = generate({"small", 300, 120, 9000, {1.0, 110}, {0.8, 280}});
  return kData;
}

bool all_finite(const Model& model) {
  return std::ranges::all_of(all_scores(model), [](double score) { return std::isfinite(score); });
}

class Train : public OnDevice {};

TEST_P(Train, ReportsTheWholeObjectiveAndLowersIt) {
  for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
    const Model model = train(context(), sample(), with(feedback, 20));
    ASSERT_EQ(model.history.size(), 10);
    EXPECT_NEAR(model.history.back().loss / exact_loss(sample(), model), 1, tolerance() / 10);
    EXPECT_TRUE(std::ranges::is_sorted(model.history, std::greater(), &Iteration::loss));
  }
}

TEST_P(Train, IdentityMatrixRanksEachUsersOwnItemFirst) {
  std::vector<std::vector<float>> rows(10, std::vector<float>(10, kAbsent));
  for (int i = 0; i < 10; ++i) rows[i][i] = 1;
  const std::vector<double> scores = all_scores(train(context(), dense(rows), with(Feedback::kImplicit, 15)));
  for (Offset user = 0; user < 10; ++user) {
    for (Offset item = 0; item < 10; ++item) {
      EXPECT_TRUE(item == user || scores[user * 10 + item] < scores[user * 10 + user])
          << user << ", " << item;
    }
  }
}

TEST_P(Train, GoesOnLongAfterAnExactFit) {
  for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
    TrainOptions options = with(feedback, 8);
    options.iterations = 200;
    options.regularization = 1e-6;
    options.bias = false;
    const Model model = train(context(), dense({{1, 1}, {1, 1}}), options);
    EXPECT_LT(relative_error(all_scores(model), std::vector(4, 1.0)), 1e-2);
  }
}

TEST_P(Train, RefusesOptionsThatCannotWork) {
  TrainOptions options = with(Feedback::kExplicit, 32);
  options.regularization = 0;
  EXPECT_TRUE(refuses([&] { train(context(), dense({{4}}), options); }, "--regularization must be above 0"));
  EXPECT_TRUE(
      refuses([&] { train(context(), dense({{4}}), with(Feedback::kExplicit, 2049)); }, "limit of 2048"));
}

TEST_P(Train, OneHugeValueAmongOnes) {
  for (const std::size_t size : {3, 10}) {
    std::vector<std::vector<float>> rows(size, std::vector<float>(size, 1));
    rows[1][2] = 1e6;
    TrainOptions unbiased = with(Feedback::kExplicit, 64);
    unbiased.bias = false;
    TrainOptions linear = with(Feedback::kImplicit, 64);
    linear.confidence = Confidence::kLinear;
    linear.alpha = 1;
    TrainOptions beyond_16_bits = linear;
    beyond_16_bits.alpha = 40;
    for (const TrainOptions& options : {with(Feedback::kExplicit, 64), with(Feedback::kExplicit, 2), unbiased,
                                        with(Feedback::kImplicit, 64), linear, beyond_16_bits}) {
      const Model model = train(context(), dense(rows), options);
      EXPECT_TRUE(all_finite(model));
      EXPECT_LT(model.history.back().loss, model.history.front().loss);
    }
  }
}

TEST_P(Train, RefusesValuesThatItCannotHold) {
  for (const float value : {1e20F, NAN, INFINITY}) {
    Interactions data = dense({{1, 2}, {3, 4}});
    data.entries[2].value = value;
    EXPECT_TRUE(refuses([&] { train(context(), data, defaults()); }, "the value of entry 2"));
  }
}

TEST_P(Train, WarnsWhenTheFactorsVanish) {
  for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
    std::string warnings;
    TrainObserver observer;
    observer.on_warning = [&](const std::string& text) { warnings += text; };
    TrainOptions options = with(feedback, 8);
    train(context(), sample(), options, observer);
    EXPECT_EQ(warnings, "");
    options.regularization = 1e4;
    EXPECT_TRUE(all_finite(train(context(), sample(), options, observer)));
    EXPECT_NE(warnings.find("vanished"), std::string::npos);
  }
}

TEST_P(Train, TheSeedAndNotTheOrderDecidesTheBytes) {
  Interactions data = sample();
  for (int i = 0; i < 600; ++i) data.entries.push_back({i % 7, i % 5, 0.1F * static_cast<float>(i)});
  Interactions shuffled = data;
  std::ranges::shuffle(shuffled.entries, std::mt19937(1));
  for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
    TrainOptions options = with(feedback, 33);
    const Model first = train(context(), data, options);
    const Model second = train(context(), shuffled, options);
    EXPECT_EQ(first.users.factors, second.users.factors);
    EXPECT_EQ(first.items.factors, second.items.factors);
    EXPECT_EQ(first.items.bias, second.items.bias);
    EXPECT_EQ(first.data.fingerprint, second.data.fingerprint);
    options.seed = 1;
    EXPECT_NE(first.users.factors, train(context(), data, options).users.factors);
  }
}

TEST_P(Train, EachAlphaGivesItsOwnModelAndMatchesTheCpu) {
  std::vector<std::vector<double>> scores;
  for (const double alpha : {1.0, 8.0}) {
    TrainOptions options = with(Feedback::kImplicit, 12);
    options.alpha = alpha;
    options.cg = {30, 1e-5};
    scores.push_back(all_scores(train(context(), sample(), options)));
    options.solver = Solver::kExact;
    EXPECT_LT(relative_error(scores.back(), all_scores(train(cpu_context(), sample(), options))),
              mixed() ? 1e-2 : 1e-3);
  }
  EXPECT_GT(relative_error(scores[0], scores[1]), 0.1);
}

TEST_P(Train, MergesDuplicatesAndDropsZeros) {
  Interactions data = dense({{2, 1, kAbsent}, {kAbsent, kAbsent, 0}, {5, 3, kAbsent}});
  data.entries.insert(data.entries.end(), {{0, 0, 6}, {2, 1, -3}});
  const auto mean_after = [&](Duplicates rule) {
    TrainOptions options = with(Feedback::kExplicit, 2);
    options.duplicates = rule;
    return train(context(), data, options).mean;
  };
  EXPECT_DOUBLE_EQ(mean_after(Duplicates::kMean), (4 + 1 + 0 + 5 + 0) / 5.0);
  EXPECT_DOUBLE_EQ(mean_after(Duplicates::kSum), (8 + 1 + 0 + 5 + 0) / 5.0);
  EXPECT_DOUBLE_EQ(mean_after(Duplicates::kMax), (6 + 1 + 0 + 5 + 3) / 5.0);
  EXPECT_TRUE(refuses([&] { mean_after(Duplicates::kError); }, "user '0' has item '0' 2 times"));

  const Model model = train(context(), data, with(Feedback::kImplicit, 2));
  EXPECT_EQ(model.data.duplicates, 2);
  EXPECT_EQ(model.data.zeros, 2);
  EXPECT_EQ(model.users.ids.lines(), "0\n2\n");
  EXPECT_EQ(model.items.ids.lines(), "0\n1\n");
  EXPECT_EQ(model.seen_offsets, (Array<Offset>{0, 2, 3}));
  EXPECT_EQ(model.seen_items, (Array<Index>{0, 1, 0}));
}

TEST_P(Train, StartsFromSmallNormalFactorsAndADefaultAlpha) {
  TrainOptions options = with(Feedback::kImplicit, 100);
  options.iterations = 0;
  options.confidence = Confidence::kBinary;
  const Model model = train(context(), sample(), options);
  double squares = 0;
  for (const double x : model.users.factors) squares += x * x;
  EXPECT_NEAR(std::sqrt(squares / 30000), 0.01, 2e-4);
  EXPECT_LT(relative_error(model.users.factors, train(cpu_context(), sample(), options).users.factors), 1e-5);
  EXPECT_NEAR(model.options.alpha.value(), 0.7 / std::sqrt(9000.0 / 300 / 120), 1e-9);
}

TEST_P(Train, EveryTrialScoresAsItsOptionsDoAlone) {
  for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
    TrainOptions start = with(feedback, 8);
    start.iterations = 3;
    const Tuning tuning = tune(context(), sample(), start, {.trials = 20, .max_factors = 16});
    const Split parts = split(sample(), {.seed = ~start.seed});
    std::set<int> sizes;
    for (const Trial& trial : tuning.trials) {
      const Metrics alone =
          train(context(), parts.train, trial.options, {}, {parts.test}).kept().validation.value();
      EXPECT_EQ(trial.metrics.merit(), alone.merit()) << trial.options.factors;
      EXPECT_EQ(trial.metrics.ndcg, alone.ndcg) << trial.options.factors;
      sizes.insert(trial.options.factors);
    }
    EXPECT_GT(sizes.size(), 1);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Train, every_setup(), setup_name);

}  // namespace
}  // namespace halfstep::test
