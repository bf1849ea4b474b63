#include "job/job_run.hpp"

#include <fmt/ranges.h>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "device/backend.hpp"
#include "io/paths.hpp"
#include "job/sources.hpp"
#include "job/voice.hpp"
#include "model/checkpoints.hpp"
#include "model/manifest.hpp"

namespace halfstep {

JobRun::JobRun(Context& context, Destination destination, double seconds_before, const JobObserver& observer)
    : voice(voice_of(context, observer)),
      result{.ranks = context.ranks(), .device = context.device()},
      context_(context),
      observer_(observer),
      destination_(std::move(destination)),
      seconds_before_(seconds_before) {}

Interactions JobRun::read(Source& data, const TrainOptions& options, std::vector<Stage> stages) {
  Communicator& ranks = context_.communicator();
  stages_.emplace(context_, std::move(stages), data, destination_);
  collectively(ranks, [&] {
    validate(options);
    check_outside(destination_.folder, data.paths);
  });
  // Making them checks that they and the model can be written.
  const Checkpoints trial(ranks, destination_);
  report_.data = data.rows ? "in memory" : fmt::to_string(fmt::join(data.paths, ", "));
  end_phase("start");
  Interactions share = take_share(context_, data, voice);
  stages_->keep(share);
  return share;
}

void JobRun::fit(Interactions data, const TrainOptions& options, JobGuidance guidance) {
  Communicator& ranks = context_.communicator();
  report_.k = guidance.k;
  // A model that is trained further keeps the job file that tuning gave it.
  const std::filesystem::path job_file = destination_.folder / kJobName;
  std::string job_text;
  on_first_rank(ranks, [&] {
    if (destination_.resume && std::filesystem::exists(job_file)) job_text = File::open(job_file).read_text();
  });
  result.model = train_part_into(
      context_, std::move(data), options, destination_, train_observer(options.iterations),
      std::move(guidance), [this](Offset done, Offset total) { voice.on_progress({"saving", done, total}); });
  result.users = sum_values(ranks, std::exchange(result.model.users.ids, {}).size());
  result.model.seen_offsets = Array<Offset>();
  voice.on_unsaved_work(false);
  on_first_rank(ranks, [&] {
    if (!job_text.empty() && !std::filesystem::exists(job_file)) replace_file(job_file, job_text);
  });
  result.peak_device_bytes = context_.backend().peak_bytes();
  // A resumed job that was already finished has saved nothing, and changes nothing.
  if (result.phases.back().first == "save") write_report();
}

TrainingResult JobRun::run_stages() && {
  std::move(stages_.value()).run(observer_, result);
  return std::move(result);
}

void JobRun::end_phase(const std::string& phase) {
  const double seconds = phase_watch_.lap() + std::exchange(seconds_before_, 0);
  result.phases.emplace_back(phase, seconds);
  result.seconds += seconds;
  voice.on_step();
}

void JobRun::warn(const std::string& text) { voice.on_warning(report_.warnings.emplace_back(text)); }

TrainObserver JobRun::train_observer(int iterations) {
  return {.on_note = voice.on_note,
          .on_warning = [this](const std::string& text) { warn(text); },
          .on_iteration =
              [this, iterations](const Iteration& iteration) {
                voice.on_step();
                voice.on_iteration(iteration, iterations);
              },
          .on_phase =
              [this](const std::string& phase, double /*seconds*/) {
                end_phase(phase);
                if (phase == "shard") voice.on_unsaved_work(true);
              },
          .should_stop = voice.should_stop,
          .on_row_lengths =
              [this](std::span<const Offset> users, std::span<const Offset> items) {
                report_.user_lengths = count_by_octave(users);
                context_.communicator().all_reduce(report_.user_lengths);
                report_.item_lengths = count_by_octave(items);
              },
          .on_placement =
              [this](Placement placement, std::size_t received_bytes) {
                result.placement = placement;
                result.received_bytes_per_iteration = received_bytes;
              }};
}

void JobRun::write_report() {
  const std::filesystem::path path = destination_.folder / kReportName;
  report_.title = destination_.folder;
  report_.device =
      fmt::format("{}; {} rank{}", context_.description(), result.ranks, result.ranks == 1 ? "" : "s");
  on_first_rank(context_.communicator(), [&] { replace_file(path, report_.html(result)); });
  std::vector<std::string> times;
  times.reserve(result.phases.size());
  for (const auto& [phase, seconds] : result.phases) times.push_back(phase + ' ' + duration_text(seconds));
  voice.on_note(fmt::format("saved {} in {} ({}); see {}", report_.title, duration_text(result.seconds),
                            fmt::join(times, ", "), path.string()));
}

}  // namespace halfstep
