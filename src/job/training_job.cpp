#include "comm/collectives.hpp"
#include "halfstep/option_tables.hpp"
#include "job/job_run.hpp"
#include "job/sources.hpp"
#include "model/checkpoints.hpp"

namespace halfstep {
namespace {

/// Null if there is none. One from a folder is kept in `loaded`.
const Model* model_of(Context& context, const OlderModel& older, std::optional<Model>& loaded) {
  if (older.model != nullptr || older.folder.empty()) return older.model;
  return &loaded.emplace(load_on_every_rank(context.communicator(), older.folder));
}

}  // namespace

TrainingResult run_job(Context& context, TrainingJob job, const JobObserver& observer) {
  if (!job.validation.empty()) collectively(context.communicator(), [&] { check_ranges(table_of(job)); });
  JobRun run(context, job.destination, job.seconds_before, observer);
  std::optional<Model> warm_start;
  std::optional<Model> align_to;
  Guidance guidance{.k = job.k,
                    .patience = job.patience,
                    .warm_start = model_of(context, job.warm_start, warm_start),
                    .align_to = model_of(context, job.align_to, align_to)};

  Interactions data = run.read(job.data, job.options, std::move(job.stages));
  if (!job.validation.empty()) guidance.validation = take_share(context, job.validation, run.voice);
  run.end_phase("read");

  run.fit(std::move(data), job.options, std::move(guidance));
  return std::move(run).run_stages();
}

}  // namespace halfstep
