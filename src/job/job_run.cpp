#include "job/job_run.hpp"

#include <fmt/ranges.h>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "data/features.hpp"
#include "device/backend.hpp"
#include "halfstep/ranks.hpp"
#include "io/output.hpp"
#include "io/paths.hpp"
#include "job/job_log.hpp"
#include "job/origins.hpp"
#include "job/room_for_rows.hpp"
#include "job/sources.hpp"
#include "job/stop_file.hpp"
#include "job/voice.hpp"
#include "model/manifest.hpp"
#include "model/provenance.hpp"

namespace halfstep {

namespace {

void check_job(TrainingJob& job) {
  validate(job.options);
  validate(job.data.reading.preparation);
  check_ranges_of(job.gate);
  if (!job.validation.empty()) check_ranges(table_of(job));
  if (!job.gate.must_beat.empty() && job.validation.empty()) refuse("--must-beat needs --validation");
  if (job.keep_seen && job.validation.empty()) refuse("--keep-seen needs --validation");
  if (job.gate.must_beat.empty() && job.gate.margin != 0) refuse("--margin needs --must-beat");
  if (job.gate.least_data != 0 &&
      std::ranges::count(job.gate.must_beat, "baseline") == std::ssize(job.gate.must_beat))
    refuse("--least-data needs --must-beat with a model");
  check_outside(job.destination.folder, job.data.inputs());
}

void check_log(const TrainingJob& job) {
  if (job.log.empty()) return;
  if (lies_within(job.log, job.destination.folder)) refuse("--log must lie outside the model's folder");
  for (const Source* source : {&job.data, &job.validation}) {
    check_outside(job.log, source->inputs());
    check_apart(job.log, source->inputs());
  }
}

}  // namespace

TrainingResult JobRun::of(Context& context, TrainingJob& job, const JobObserver& observer,
                          const std::function<void(JobRun&)>& steps) {
  collectively(context.communicator(), [&] { check_log(job); });
  const StopFile stop_file(beside_folder(job.destination.folder, ".stop"));
  JobObserver watching = observer;
  watching.should_stop = [&] { return observer.should_stop() || stop_file.was_touched(); };
  return logged(context, job.log, watching, [&](const JobObserver& logging) {
    agree_on_job(context.communicator(), "train", table_of(job));
    for (Stage& stage : job.stages) {
      agree_on_job(context.communicator(), fmt::format("the {} stage", name_of(stage)),
                   std::visit([](auto& own) { return table_of(own); }, stage));
    }
    collectively(context.communicator(), [&] { check_job(job); });
    JobRun run(context, job, logging);
    steps(run);
    std::move(run.stages_).run(logging, run.result);
    return std::move(run.result);
  });
}

JobRun::JobRun(Context& context, TrainingJob& job, const JobObserver& observer)
    : voice(voice_of(context, observer)),
      result{.ranks = context.ranks(), .device = context.device()},
      provenance(begin_provenance(context)),
      context_(context),
      job_(job),
      checkpoints_(context.communicator(), job.destination),
      stages_(context, std::move(job.stages), job.data, job.destination),
      gate_(context, job.gate, job.destination, voice) {
  report_.data = job.data.rows ? "in memory" : fmt::to_string(fmt::join(job.data.paths, ", "));
  report_.k = job.k;
}

Interactions JobRun::read(std::optional<Interactions>& validation) {
  end_phase("start");
  stages_.check_events(voice);
  job_.data.reading.on_least_rows = [this](Offset rows) {
    check_room_for_rows(context_, rows, job_.options);
  };
  // They are far the smaller, so their faults are found first.
  Catalogues catalogues;
  collectively(context_.communicator(), [&] {
    catalogues = take_catalogues(job_.data);
    check_chosen_columns(catalogues);
  });
  Interactions share = take_share(context_, job_.data, voice);
  stages_.keep(share);
  add_files(provenance, catalogues);
  job_.data.user_features = catalogues.users ? catalogues.users->path : "";
  job_.data.item_features = catalogues.items ? catalogues.items->path : "";
  job_.data.catalogues = {.columns = catalogues.columns};
  share.catalogues = std::move(catalogues);
  if (!job_.validation.empty()) validation = take_share(context_, job_.validation, voice);
  add_files(provenance, "data", job_.data);
  add_files(provenance, "validation", job_.validation);
  end_phase("read");
  return share;
}

void JobRun::fit(Interactions data, JobGuidance guidance) {
  Communicator& ranks = context_.communicator();
  JobHooks hooks{
      .on_saving = [this](Offset done, Offset total) { voice.on_progress({"saving", done, total}); },
      .provenance = [this](const TrainOptions& resolved) { return provenance_for(resolved); },
      .on_evaluation = [this](const Evaluation& evaluation) { result.validation = evaluation; }};
  if (!job_.gate.must_beat.empty()) {
    guidance.further_models = 2;  // the new model's items, and its rival's
    hooks.approve = [this, rows = guidance.validation.value()](ModelPart& part) mutable {
      result.verdicts = gate_.judge(part, std::move(rows), {.k = {job_.k}, .keep_seen = job_.keep_seen});
      end_phase("gate");
    };
  }
  result.model = train_part_into(context_, std::move(data), job_.options, checkpoints_,
                                 train_observer(job_.options.iterations), std::move(guidance), hooks);
  result.users = sum_values(ranks, std::exchange(result.model.users.ids, {}).size());
  result.model.seen_offsets = Array<Offset>();
  voice.on_unsaved_work(false);
  result.peak_device_bytes = context_.backend().peak_bytes();
  write_report();
}

Provenance JobRun::provenance_for(const TrainOptions& resolved) {
  TrainingJob again{.data{.paths = job_.data.paths,
                          .reading = job_.data.reading,
                          .catalogues = job_.data.catalogues,
                          .user_features = job_.data.user_features,
                          .item_features = job_.data.item_features},
                    .options = resolved,
                    .validation{.paths = job_.validation.paths},
                    .k = job_.k,
                    .patience = job_.patience,
                    .warm_start{job_.warm_start.folder},
                    .align_to{job_.align_to.folder},
                    .keep_seen = job_.keep_seen};
  again.options.precision = job_.options.precision;  // what it resolves to depends on the device
  OptionTable options = table_of(again);
  std::erase_if(options, [&](const Option& option) {
    return option.group == OptionGroup::kCheckpoints || option.name == "margin" ||
           option.name == "least-data" ||
           (option.group == OptionGroup::kValidation && again.validation.empty());
  });
  provenance.job = job_file_text("train", options);
  return provenance;
}

void JobRun::end_phase(const std::string& phase) {
  const double seconds = phase_watch_.lap() + std::exchange(job_.seconds_before, 0);
  result.phases.emplace_back(phase, seconds);
  result.seconds += seconds;
  voice.on_phase(phase, seconds);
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
  const std::filesystem::path path = job_.destination.folder / kReportName;
  report_.title = job_.destination.folder;
  report_.device =
      fmt::format("{}; {} rank{}", context_.description(), result.ranks, result.ranks == 1 ? "" : "s");
  // A resumed job that was already finished has saved nothing, and keeps the report that it has.
  const bool saved = result.phases.back().first == "save";
  on_first_rank(context_.communicator(), [&] {
    if (saved || !std::filesystem::exists(path)) replace_file(path, report_.html(result));
  });
  if (!saved) return;
  std::vector<std::string> times;
  times.reserve(result.phases.size());
  for (const auto& [phase, seconds] : result.phases) times.push_back(phase + ' ' + duration_text(seconds));
  voice.on_note(fmt::format("saved {} in {} ({}); see {}", report_.title, duration_text(result.seconds),
                            fmt::join(times, ", "), path.string()));
}

}  // namespace halfstep
