#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "halfstep/file_jobs.hpp"
#include "halfstep/generate.hpp"

namespace halfstep::cli {
namespace {

Json json_of(const SplitResult& result) {
  return {{"train", result.train_rows}, {"test", result.test_rows}, {"seen_rows", result.seen_rows}};
}
Json json_of(const ExportResult& result) { return {{"users", result.users}, {"items", result.items}}; }

template <class Job>
Command file_command(Session& session, const char* name, const char* summary, Job initial) {
  const auto job = std::make_shared<Job>(std::move(initial));
  const auto run = [job, &session] { print_json(session, json_of(run_job(*job, session.observer()))); };
  return {name, summary, joined({table_of(*job), session.output_options()}), run, on_one_rank};
}

struct Generation {
  std::string shape_name{kShapes[0].name};
  std::string output;
  std::uint64_t entries = 0;
  std::uint64_t seed = 0;

  OptionTable options() {
    OptionField shapes(shape_name);
    shapes.kind = OptionKind::kChoice;
    for (const Shape& shape : kShapes) shapes.words.emplace_back(shape.name);
    return {{"output",
             output,
             "A .csv, .csv.gz or .parquet file to write, or for events a folder of parts",
             OptionGroup::kCommon,
             {.required = true}},
            {"shape", shapes, "Which data set to imitate"},
            {"entries", entries, "How many rows; 0 for as many as the shape has"},
            {"seed", seed, "Of the draw"}};
  }

  void run(Session& session) const {
    Shape shape = *std::ranges::find(kShapes, shape_name, &Shape::name);
    if (entries > 0) shape = shape.with_entries(static_cast<Offset>(entries));
    const Generated made = write_generated(shape, output, seed);
    session.note(fmt::format("wrote {} {} of {} items by {} users to {}", made.entries,
                             shape.kind == ShapeKind::kRatings ? "ratings" : "events", made.items, made.users,
                             output));
    print_json(session, {{"users", made.users}, {"items", made.items}, {"entries", made.entries}});
  }
};

}  // namespace

Command export_command(Session& session) {
  return file_command(session, "export", "Write a model's factors for `implicit` or for Spark", ExportJob());
}

Command split_command(Session& session) {
  return file_command(session, "split", "Divide interactions into a training file and a test file",
                      SplitJob{.data = in_files({})});
}

Command generate_command(Session& session) {
  const auto job = std::make_shared<Generation>();
  return {"generate", "Write synthetic ratings or events with the size and skew of a known data set",
          joined({job->options(), session.output_options()}), [job, &session] { job->run(session); },
          on_one_rank};
}

}  // namespace halfstep::cli
