// Whole jobs on rows in memory, with the core library alone.

#include <algorithm>
#include <numeric>

#include "halfstep/option_tables.hpp"
#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

namespace fs = std::filesystem;

Interactions events() {
  Interactions data = generate(kShapes[0].with_entries(20'000));
  for (std::size_t i = 0; i < data.entries.size(); ++i) data.times.push_back(static_cast<double>(i));
  return data;
}

TEST(WholeJob, TrainsAsTrainDoesAndThenRunsItsStages) {
  const TemporaryFolder folder;
  const TrainOptions options{.factors = 4, .iterations = 2};
  const TrainingResult result = run_job(
      cpu_context(), TrainingJob{.data = in_memory(events()),
                                 .destination = {folder / "model"},
                                 .options = options,
                                 .stages = {NmfJob{.options = {.factors = 2, .iterations = 3}}, PolarJob(),
                                            SequenceJob{.options = {.hidden = 4, .epochs = 1}}},
                                 .seconds_before = 100});

  EXPECT_EQ(load_model(folder / "model").items.factors,
            train(cpu_context(), events(), options).items.factors);
  EXPECT_TRUE(fs::exists(folder / "model/report.html"));
  EXPECT_GT(result.phases.front().second, 100);
  ASSERT_EQ(result.stages.size(), 3);
  EXPECT_EQ(std::get<NmfFigures>(result.stages[0].second.at(0).figures).iterations, 3);
  EXPECT_EQ(result.stages[1].second.at(1).output, folder / "model.polar/item_factors");
  EXPECT_EQ(load_model(folder / "model.sequence").kind(), ModelKind::kSequence);
}

TEST(WholeJob, StopsWhenAskedAndResumes) {
  const TemporaryFolder folder;
  const TrainingJob job{.data = in_memory(events()),
                        .destination = {.folder = folder / "model", .resume = true},
                        .options = {.factors = 4, .iterations = 3}};
  EXPECT_THROW(run_job(cpu_context(), job, {.should_stop = [] { return true; }}), Stopped);
  std::vector<int> heard;
  run_job(cpu_context(), job,
          {.on_iteration = [&](const Iteration& step, int /*most*/) { heard.push_back(step.iteration); }});
  EXPECT_EQ(heard, (std::vector{2, 3}));
}

TEST(WholeJob, TuningSavesItsBestTrial) {
  const TemporaryFolder folder;
  const TrainingResult result = run_job(cpu_context(), TuningJob{.data = in_memory(events()),
                                                                 .destination = {folder / "model"},
                                                                 .options = {.factors = 2, .iterations = 2},
                                                                 .search = {.trials = 3}});
  const Tuning& tuning = result.tuning.value();
  EXPECT_EQ(tuning.trials.size(), 3);
  EXPECT_EQ(load_model(folder / "model").options.regularization,
            tuning.trials[tuning.best].options.regularization);
  EXPECT_TRUE(fs::exists(folder / "model/job.toml"));
}

TEST(WholeJob, RefusesWhatItCannotRun) {
  const TemporaryFolder folder;
  const auto run = [&](Source data, std::vector<Stage> stages) {
    run_job(
        cpu_context(),
        TrainingJob{.data = std::move(data), .destination = {folder / "model"}, .stages = std::move(stages)});
  };
  EXPECT_TRUE(refuses([&] { run({}, {}); }, "no data was given"));
  EXPECT_TRUE(refuses([&] { run({.paths = {"ratings.csv"}}, {}); }, "must come from in_files()"));
  EXPECT_TRUE(refuses([&] { run(in_memory(events()), {PolarJob(), PolarJob()}); }, "given twice"));
  EXPECT_FALSE(fs::exists(folder / "model"));
}

/// A line that was copied and not fully changed would share its name or its member with another.
template <class Job>
void expect_distinct_lines() {
  Job job;
  const OptionTable table = table_of(job);
  for (const Option& option : table) {
    EXPECT_EQ(std::ranges::count(table, option.name, &Option::name), 1) << option.name;
    if (option.field.kind == OptionKind::kSwitch || option.field.kind == OptionKind::kChoice) continue;
    job = Job();
    option.parse(std::array<std::string, 1>{"12345"});
    EXPECT_EQ(std::ranges::count(table, "12345", &Option::text), 1) << option.name;
  }
}

TEST(OptionTables, EachLineHasItsOwnNameAndMember) {
  expect_distinct_lines<TrainingJob>();
  expect_distinct_lines<TuningJob>();
  expect_distinct_lines<NmfJob>();
  expect_distinct_lines<SequenceJob>();
}

TEST(InMemory, BlocksAreJoinedInTheOrderOfTheirRows) {
  constexpr Offset kRows = 200'000;
  const Interactions data = build_interactions(
      kRows, ValueKind::kCount, [](InteractionsBuilder& builder, Offset begin, Offset end) {
        const std::vector<std::string_view> ids(end - begin, "id");
        std::vector<float> values(end - begin);
        std::iota(values.begin(), values.end(), static_cast<float>(begin));
        builder.add({ids, ids, values, {}, static_cast<std::uint64_t>(begin)});
      });
  EXPECT_EQ(std::ssize(data.entries), kRows);
  EXPECT_TRUE(std::ranges::is_sorted(data.entries, {}, &Entry::value));
}

}  // namespace
}  // namespace halfstep::test
