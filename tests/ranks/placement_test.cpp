// Plans with far smaller batches than a job would get, so that a little data meets every case.

#include "als/compact_tables.hpp"
#include "comm/collectives.hpp"
#include "data/sorting.hpp"
#include "tests/support/sharded.hpp"
#include "tests/support/support.hpp"
#include "tests/support/thread_ranks.hpp"

namespace halfstep::test {
namespace {

constexpr std::array kValues = {0.3F, 1.1F, 2.7F, 4.9F};

/// The first rows are too long for any batch below, and the last ones are empty.
Interactions skewed(int longest) {
  std::vector<int> lengths(300);
  for (int user = 0; user < 290; ++user) lengths[user] = user < 3 ? longest >> user : user * 7 % 90;
  return with_row_lengths(lengths, longest, kValues);
}

struct Outcome {
  Array<float> numbers;
  double loss = 0;
  Offset rescued = 0;
  std::size_t peak_bytes = 0;
  std::size_t received_bytes = 0;
};

class Placements : public OnDevice {
 protected:
  [[nodiscard]] Outcome outcome_of(const Interactions& data, const TrainOptions& options, int count,
                                   const Plan& plan, const Side& items = {},
                                   std::size_t limit = SIZE_MAX) const {
    Outcome outcome;
    on_ranks(count, [&](const auto& ranks) {
      Context own(shared_device(), ranks);
      own.backend().limit_to(limit);
      Interactions share = data;
      if (own.rank() > 0) share.entries.clear();
      deal_users(own.communicator(), share);
      const Ratings ratings = merge_ratings(own, share, {});
      ShardedAls job(own, ratings, resolve_feedback(options, data.values), plan);
      job.als.start_from(Axis::kItems, ratings.items, items);
      const Offset rescued = job.als.iterate().rescued_rows;
      for (int more = 0; more < further_iterations; ++more) job.als.iterate();
      Outcome found{
          {}, job.als.iterate().loss, rescued, own.backend().peak_bytes(), job.als.received_bytes()};
      for (const Axis axis : {Axis::kUsers, Axis::kItems}) {
        const Side side = job.als.factors(axis).collect(*ranks);
        for (const Array<float>& part : {side.factors, side.bias})
          std::ranges::copy(concatenate_on_first(*ranks, part), std::back_inserter(found.numbers));
      }
      if (own.rank() == 0) outcome = found;
    });
    return outcome;
  }

  void check(const Interactions& data, const TrainOptions& options, const Side& items = {}) const {
    const Outcome expected = outcome_of(data, options, 1, {}, items);
    EXPECT_EQ(expected.rescued > 0, !items.factors.empty());
    for (const Plan& plan : {Plan{Placement::kStreamed, Home::kHost, 20'000},
                             Plan{Placement::kSharded, Home::kDevice, 50'000, 500},
                             Plan{Placement::kSharded, Home::kHost, 20'000, 200, 2000}}) {
      for (const int count : {1, 3}) {
        const Outcome actual = outcome_of(data, options, count, plan, items);
        EXPECT_TRUE(actual.numbers == expected.numbers)
            << name_of(plan.placement) << " on " << count << " at " << options.factors;
        EXPECT_EQ(actual.loss, expected.loss);
        EXPECT_EQ(actual.rescued, expected.rescued);
      }
    }
  }

  int further_iterations = 0;
};

TEST_P(Placements, GiveTheSameBytesInSmallBatches) {
  for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
    check(skewed(8300), with(feedback, 20));
    if (mixed()) check(skewed(1100), with(feedback, 130));
  }
}

TEST_P(Placements, GiveTheSameNonnegativeBytes) {
  for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
    TrainOptions options = with(feedback, 12);
    options.nonnegative = true;
    check(skewed(300), options);
  }
}

TEST_P(Placements, GiveTheSameBytesOnceTheScalesHaveSettled) {
  further_iterations = 5;
  check(skewed(300), with(Feedback::kImplicit, 12));
}

TEST_P(Placements, AGramMatrixThatWasSummedEarlyCountsOnlyIfItIsWholeAndInTheRightUnit) {
  Backend& backend = context().backend();
  Communicator& alone = context().communicator();
  const Layout layout(std::vector<Offset>(40, 1), 0, 1);
  const auto trace_after = [&](Index early_rows, float early_scale) {
    Factors side(backend, layout, 16, false);
    side.randomize(alone, Ids::numbered(40), 1, early_scale);
    side.measure(alone);
    SideGram gram(backend, side, defaults().precision);
    for (Index first = 0; first < early_rows; first += 10)
      gram.add_early(side.rows().slice(first, 10), side.summary.largest.factor);
    side.scale(1 / early_scale);
    side.measure(alone);
    // The summary stays, so the rows are seen to be 0 only by a further pass over them.
    side.scale(0);
    const Array<double> matrix = gram.total(alone).download();
    double trace = 0;
    for (std::size_t i = 0; i < matrix.size(); i += 17) trace += matrix[i];
    return trace;
  };
  EXPECT_NEAR(trace_after(40, 1), 40 * 0.01, 0.1);
  EXPECT_EQ(trace_after(30, 1), 0);
  EXPECT_EQ(trace_after(40, 2), 0);
}

TEST_P(Placements, AStreamedSideIsNotReadAgainForItsGramMatrix) {
  const Ratings ratings = merge_ratings(context(), skewed(300), {});
  const TrainOptions options = resolve_feedback(with(Feedback::kImplicit, 12), ValueKind::kRating);
  const auto loss_after = [&](bool spoils) {
    ShardedAls job(context(), ratings, options, {Placement::kStreamed, Home::kHost, 20'000});
    for (int iteration = 0; iteration < 12; ++iteration) job.als.iterate();
    job.als.half_step(Axis::kUsers);
    const Rows& users = job.als.factors(Axis::kUsers).rows();
    if (spoils) context().backend().zero(users.data, users.elements() * sizeof(float));
    job.als.half_step(Axis::kItems);
    return job.als.factors(Axis::kItems).summary.loss.value();
  };
  EXPECT_EQ(loss_after(true), loss_after(false));
}

TEST_P(Placements, TheLongestRowsAreFetchedOnceForAllBatches) {
  // Every user has the same 80 items, and one of their own.
  Interactions data{Ids::numbered(400), Ids::numbered(480)};
  for (Index user = 0; user < 400; ++user) {
    for (Index item = 0; item < 80; ++item) data.entries.push_back({user, item, 1});
    data.entries.push_back({user, 80 + user, 1});
  }
  const Layout users(std::vector<Offset>(400, 81), 0, 1);
  std::vector<Offset> lengths(480, 1);
  std::fill_n(lengths.begin(), 80, 400);
  const Layout items(lengths, 0, 1);
  const Shard shard(context().backend(), Axis::kUsers, users, items, data.entries);
  const Plan plan{Placement::kSharded, Home::kDevice, SIZE_MAX, 250};
  const CompactTables tables(context().backend(), shard, items.dealing(), 16, plan);
  const Array<Index> common = tables.common().rows;
  Offset fetched = std::ssize(common);
  Array<Index> columns;
  for (Index first = 0; first < 400;) {
    const CompactBatch batch = tables.batch_from(first);
    Array<Index> table = common;
    table.insert(table.end(), batch.wanted.rows.begin(), batch.wanted.rows.end());
    EXPECT_LE(std::ssize(table), plan.fetched_rows);
    for (const Index column : batch.columns) columns.push_back(table.at(column));
    fetched += std::ssize(batch.wanted.rows);
    first = batch.end;
  }
  EXPECT_EQ(fetched, 480);
  EXPECT_TRUE(columns == shard.slots.download());
}

TEST_P(Placements, RescueRowsInAnyBatch) {
  Interactions data = skewed(300);
  for (Entry& entry : data.entries) entry.value *= entry.user % 50 == 9 ? 1e11F : 1;
  TrainOptions options = with(Feedback::kExplicit, 4);
  options.bias = false;
  check(data, options, {data.items, random_numbers(std::size_t{300} * 4, 2, 1e4F)});
}

TEST_P(Placements, AShardedRankReceivesOnlyTheRowsThatItTouches) {
  // Each user has an item of their own, which is dealt to the same rank.
  Interactions data{Ids::numbered(90), Ids::numbered(90)};
  for (Index user = 0; user < 90; ++user) data.entries.push_back({user, user, 1});
  const TrainOptions options = with(Feedback::kImplicit, 16);
  const Plan sharded{Placement::kSharded, Home::kDevice, SIZE_MAX, 1000};
  const std::size_t row_bytes = mixed() ? 32 : 64;
  EXPECT_EQ(outcome_of(data, options, 3, {}).received_bytes, 2 * 60 * row_bytes);
  EXPECT_EQ(outcome_of(data, options, 3, sharded).received_bytes, 0);
  // Position 1 is rank 1's. Both of these rows are longer now, so the others keep their order.
  data.entries.insert(data.entries.end(), {{0, 1, 1}, {1, 0, 1}});
  EXPECT_EQ(outcome_of(data, options, 3, sharded).received_bytes, 2 * row_bytes);
}

TEST_P(Placements, ALimitHoldsEvenAgainstThePlan) {
  const Interactions data = skewed(8300);
  const TrainOptions options = with(Feedback::kImplicit, 20);
  const Outcome unlimited = outcome_of(data, options, 1, {});
  const Outcome limited = outcome_of(data, options, 1, {}, {}, unlimited.peak_bytes / 10);
  EXPECT_LE(limited.peak_bytes, unlimited.peak_bytes / 10);
  EXPECT_TRUE(limited.numbers == unlimited.numbers);
}

TEST_P(Placements, EntriesAreSortedInRunsThatFit) {
  Interactions data = with_row_lengths(std::vector(40'000, 2), 9000, kValues);
  for (Index item = 0; item < 9000; ++item) data.entries.push_back({777, item, 1});
  std::ranges::reverse(data.entries);
  const CsrShape shape{Axis::kUsers, 0, 40'000, 9000};
  const Csr whole = context().backend().compress(data.entries, shape);

  Context limited({.device = context().device()});
  limited.backend().limit_to(150'000);
  Array<Offset> offsets(shape.rows + 1, -1);
  Array<Index> columns;
  int runs = 0;
  sort_into_rows(limited.backend(), data.entries, shape, [&](const SortedRun& run) {
    ++runs;
    EXPECT_EQ(run.first_entry, std::ssize(columns));
    EXPECT_TRUE(run.matrix.columns.home() == Home::kDevice || run.matrix.view().rows == 1);
    run.copy_offsets(limited.backend(), offsets);
    std::ranges::copy(run.matrix.columns.download(), std::back_inserter(columns));
  });
  EXPECT_GT(runs, 10);
  EXPECT_TRUE(offsets == whole.offsets.download());
  EXPECT_TRUE(columns == whole.columns.download());
}

INSTANTIATE_TEST_SUITE_P(On, Placements, testing::Values(Setup::kCpu, Setup::kCuda, Setup::kCudaFp32),
                         setup_name);

}  // namespace
}  // namespace halfstep::test
