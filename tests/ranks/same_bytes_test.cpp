// A model depends on its data, its options and its device, and not on ranks, threads, overlap or placement.

#include "comm/collectives.hpp"
#include "model/measures.hpp"
#include "tests/support/sharded.hpp"
#include "tests/support/support.hpp"
#include "tests/support/thread_ranks.hpp"

namespace halfstep::test {
namespace {

/// Every nth entry.
Interactions share_of(const Interactions& all, const Context& context) {
  Interactions own{all.users, all.items, {}, all.values};
  for (std::size_t i = context.rank(); i < all.entries.size(); i += context.ranks())
    own.entries.push_back(all.entries[i]);
  return own;
}

/// Values whose sums round, in rows of every kernel's lengths.
Interactions varied(Index users, Index items, int longest) {
  std::vector<int> lengths(users);
  for (Index user = 0; user < users; ++user)
    lengths[user] = user < 3 ? longest >> user : std::min(user * 7 % 150, items);
  return with_row_lengths(lengths, items, std::array{0.3F, 1.1F, 2.7F, 4.9F, 1e-3F, 13.7F});
}

std::string timeless_history(Model model) {
  for (Iteration& iteration : model.history) iteration.seconds = 0;
  return format_history(model.history);
}

class SameBytes : public OnDevice {
 protected:
  static TrainOptions briefly(Feedback feedback, int factors) {
    TrainOptions options = with(feedback, factors);
    options.iterations = 3;
    return options;
  }

  /// Compares rank 0's model in jobs of several shapes with that of one rank and one thread, which it
  /// returns.
  Model check(const std::function<Model(Context&)>& job) const {
    const auto model_of = [&](int count, int threads, Placement placement) {
      ContextOptions options = shared_device();
      options.threads = threads;
      options.overlap = count != 2;
      options.placement = placement;
      Model first;
      on_ranks(count, [&](const auto& ranks) {
        Context own(options, ranks);
        Model model = job(own);
        if (own.rank() == 0) first = std::move(model);
      });
      return first;
    };
    Model expected = model_of(1, 1, Placement::kResident);
    EXPECT_FALSE(expected.users.factors.empty());
    for (const auto& [count, threads, placement] : {std::tuple(1, 3, Placement::kSharded),
                                                    {2, 1, Placement::kResident},
                                                    {3, 2, Placement::kStreamed},
                                                    {3, 1, Placement::kSharded},
                                                    {5, 1, Placement::kResident}}) {
      SCOPED_TRACE(testing::Message()
                   << count << " ranks of " << threads << " threads, " << name_of(placement) << ", "
                   << expected.options.factors << " factors");
      const Model actual = model_of(count, threads, placement);
      for (const Side Model::* side : {&Model::users, &Model::items}) {
        EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span((actual.*side).factors)),
                                       std::as_bytes(std::span((expected.*side).factors))));
        EXPECT_TRUE((actual.*side).bias == (expected.*side).bias);
      }
      EXPECT_EQ(actual.mean, expected.mean);
      EXPECT_EQ(actual.options.alpha, expected.options.alpha);
      EXPECT_EQ(actual.kept_iteration, expected.kept_iteration);
      EXPECT_EQ(timeless_history(actual), timeless_history(expected));
    }
    return expected;
  }

  void check_both_feedbacks(const Interactions& data, int factors, Solver solver = Solver::kCg) const {
    for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
      TrainOptions options = briefly(feedback, factors);
      options.solver = solver;
      check([&](Context& own) { return train(own, share_of(data, own), options); });
    }
  }
};

TEST_P(SameBytes, ForRowsOfEveryLength) {
  const Interactions data = varied(400, 8300, 8300);
  for (const int factors : {5, 64, 100, 128}) {
    // The CPU has one kernel for them all.
    if (factors <= 64 || mixed()) check_both_feedbacks(data, factors);
  }
}

TEST_P(SameBytes, ForManyFactors) { check_both_feedbacks(varied(40, 70, 70), 256); }

TEST_P(SameBytes, ForManyFactorsInABasisThatIsKept) {
  const Interactions data = generate({"small", 300, 200, 9000, {1.0, 150}, {0.8, 280}});
  TrainOptions options = briefly(Feedback::kImplicit, 130);
  const Model early = train(context(), data, options);
  options.iterations = 1;
  const Model once = train(context(), data, options, {}, {.warm_start = &early});
  options.iterations = 2;
  const Model twice = check(
      [&](Context& own) { return train(own, share_of(data, own), options, {}, {.warm_start = &early}); });
  EXPECT_FALSE(twice.items.basis.empty());
  EXPECT_TRUE(twice.items.basis == once.items.basis && twice.users.basis == once.users.basis);
}

TEST_P(SameBytes, ForTheExactSolver) { check_both_feedbacks(varied(60, 160, 160), 20, Solver::kExact); }

TEST_P(SameBytes, ForASideThatIsExchangedInChunks) {
  check_both_feedbacks(generate({"many", 33'000, 50, 100'000, {0.8, 45}, {0.5, 9000}}), 4);
}

TEST_P(SameBytes, WithMoreRanksThanRows) { check_both_feedbacks(dense({{5, kAbsent}, {2, 4}}), 8); }

TEST_P(SameBytes, WithValidationPatienceAWarmStartAndAlignment) {
  const Split parts = split(generate({"small", 300, 120, 9000, {1.0, 110}, {0.8, 280}}));
  for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
    TrainOptions options = briefly(feedback, 24);
    const Model older = train(context(), parts.test, options);
    options.iterations = 30;
    options.regularization = 0.01;
    const Model model = check([&](Context& own) {
      return train(
          own, share_of(parts.train, own), options, {},
          {.validation = share_of(parts.test, own), .patience = 2, .warm_start = &older, .align_to = &older});
    });
    EXPECT_LT(model.history.size(), 30);
  }
}

TEST_P(SameBytes, WhenTuning) {
  const Interactions data = generate({"small", 200, 80, 4000, {1.0, 70}, {0.8, 180}});
  check([&](Context& own) {
    const Tuning tuning = tune(own, share_of(data, own), briefly(Feedback::kImplicit, 4), {.trials = 6});
    Model model = train(own, share_of(data, own), tuning.trials[tuning.best].options);
    for (const Trial& trial : tuning.trials) model.history.push_back({.validation = trial.metrics});
    return model;
  });
}

TEST_P(SameBytes, WhenSomeRanksRowsAreRescuedInFloat64) {
  // Only the first two users' sums overflow, so some ranks have nothing to rescue.
  Interactions data = with_row_lengths(std::array{50, 45, 40, 40, 38, 36, 35}, 60, std::array{1.0F, 2.0F});
  for (Entry& entry : data.entries) entry.value *= entry.user < 2 ? 5e11F : 1;
  TrainOptions options = briefly(Feedback::kExplicit, 4);
  options.bias = false;
  options.cg = {100, 1e-6};
  options = resolve_feedback(options, data.values);
  const Side items{data.items, random_numbers(std::size_t{60} * 4, 2, 1e4F)};

  const Model model = check([&](Context& own) {
    Interactions share = share_of(data, own);
    deal_users(own.communicator(), share);
    const Ratings ratings = merge_ratings(own, share, {});
    ShardedAls job(own, ratings, options);
    job.als.start_from(Axis::kItems, ratings.items, items);
    job.als.half_step(Axis::kUsers);
    EXPECT_EQ(job.als.factors(Axis::kUsers).summary.rescued, 2);
    // The items are solved from the table, which must have the rescued rows and not those that were sent
    // first.
    job.als.half_step(Axis::kItems);
    Model both;
    both.users = job.als.factors(Axis::kUsers).collect(own.communicator());
    both.items = job.als.factors(Axis::kItems).collect(own.communicator());
    for (Side* side : {&both.users, &both.items})
      side->factors = concatenate_on_first(own.communicator(), side->factors);
    return both;
  });
  EXPECT_LT(relative_error(std::span(model.users.factors).first(4),
                           solve_users_exactly(data, items, options).rows[0]),
            tolerance());
}

INSTANTIATE_TEST_SUITE_P(On, SameBytes, every_setup(), setup_name);

}  // namespace
}  // namespace halfstep::test
