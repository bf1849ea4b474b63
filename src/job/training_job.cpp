#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "halfstep/option_tables.hpp"
#include "job/job_run.hpp"
#include "job/sources.hpp"
#include "model/model_share.hpp"

namespace halfstep {
namespace {

/// This rank's share, or null unless the model is to come from a folder.
std::unique_ptr<Model> share_of(Context& context, const OlderModel& older) {
  if (older.model != nullptr || older.folder.empty()) return nullptr;
  const ThreadScope threads(context.threads());
  return std::make_unique<Model>(load_share(context.communicator(), older.folder, SeenItems::kVerify));
}

}  // namespace

TrainingResult run_job(Context& context, TrainingJob job, const JobObserver& observer) {
  if (!job.validation.empty()) collectively(context.communicator(), [&] { check_ranges(table_of(job)); });
  JobRun run(context, job.destination, job.seconds_before, observer);
  // Aligning needs the items alone.
  const std::unique_ptr<Model> align_to = share_of(context, job.align_to);
  if (align_to) take_users(*align_to);
  JobGuidance guidance(Guidance{.k = job.k, .patience = job.patience});
  guidance.warm_share = share_of(context, job.warm_start);
  guidance.warm_start = guidance.warm_share ? guidance.warm_share.get() : job.warm_start.model;
  guidance.align_to = align_to ? align_to.get() : job.align_to.model;

  Interactions data = run.read(job.data, job.options, std::move(job.stages));
  if (!job.validation.empty()) guidance.validation = take_share(context, job.validation, run.voice);
  run.end_phase("read");

  run.fit(std::move(data), job.options, std::move(guidance));
  return std::move(run).run_stages();
}

}  // namespace halfstep
