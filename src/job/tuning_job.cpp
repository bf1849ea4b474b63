#include "comm/collectives.hpp"
#include "job/job_run.hpp"
#include "job/search.hpp"
#include "model/manifest.hpp"
#include "model/stored_options.hpp"

namespace halfstep {
namespace {

/// TOML writes these kinds of value as JSON does, except that its integers are signed and it escapes DEL.
std::string toml_of(const OptionValue& value) {
  const auto* count = std::get_if<std::uint64_t>(&value);
  if (count != nullptr && !std::in_range<std::int64_t>(*count)) return fmt::format("\"{}\"", *count);
  std::string text;
  for (const char byte : json::text_of(json::json_of(value)))
    text += byte == '\x7f' ? "\\u007f" : std::string{byte};
  return text;
}

std::string job_file_text(Source& data, TrainOptions options) {
  std::string text =
      "# The best options that `halfstep tune` found: halfstep train --config job.toml --output "
      "MODEL\n\n[train]\n";
  for (const Option& option : joined({{{"data", data.paths}}, table_of(options), table_of(data.reading)})) {
    const OptionValue value = option.field.get();
    if (!option.text().empty() && value != OptionValue(false))
      text += fmt::format("{} = {}\n", option.name, toml_of(value));
  }
  return text;
}

}  // namespace

TrainingResult run_job(Context& context, TuningJob job, const JobObserver& observer) {
  JobRun run(context, job.destination, job.seconds_before, observer);
  collectively(context.communicator(), [&] { check_ranges_of(job.search); });
  Interactions data = run.read(job.data, job.options, std::move(job.stages));
  run.end_phase("read");

  int trials = 0;
  const auto on_trial = [&](const Trial& trial) {
    run.voice.on_step();
    run.voice.on_trial(trial, ++trials);
  };
  const Tuning& tuning =
      run.result.tuning.emplace(search(context, data, job.options, job.search, on_trial, run.voice.on_step));
  run.end_phase("search");
  run.voice.on_tuning(tuning);
  const Trial& best = tuning.trials[tuning.best];
  if (best.metrics.merit() < tuning.baseline.merit()) run.warn("every trial loses to the baseline");

  run.fit(std::move(data), best.options, JobGuidance(Guidance{.k = job.search.k}));
  const std::filesystem::path job_file = job.destination.folder / kJobName;
  on_first_rank(context.communicator(),
                [&] { replace_file(job_file, job_file_text(job.data, best.options)); });
  run.voice.on_note(fmt::format("wrote the winning options to {}", job_file.string()));
  return std::move(run).run_stages();
}

}  // namespace halfstep
