#include "base/parallel.hpp"
#include "job/job_run.hpp"
#include "job/origins.hpp"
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
  return JobRun::of(context, job, observer, [&](JobRun& run) {
    // Aligning needs the items alone.
    const std::unique_ptr<Model> align_to = share_of(context, job.align_to);
    if (align_to) drop_users(*align_to);
    JobGuidance guidance(Guidance{.k = job.k, .patience = job.patience, .keep_seen = job.keep_seen});
    guidance.warm_share = share_of(context, job.warm_start);
    guidance.warm_start = guidance.warm_share ? guidance.warm_share.get() : job.warm_start.model;
    guidance.align_to = align_to ? align_to.get() : job.align_to.model;
    add_model(run.provenance, "warm-start", job.warm_start.folder, guidance.warm_start);
    add_model(run.provenance, "align-to", job.align_to.folder, guidance.align_to);

    Interactions data = run.read(guidance.validation);
    run.fit(std::move(data), std::move(guidance));
  });
}

}  // namespace halfstep
