#include <fmt/format.h>

#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "halfstep/stage_jobs.hpp"
#include "io/claim.hpp"
#include "job/origins.hpp"
#include "model/provenance.hpp"

namespace halfstep {

Alignment run_job(Context& context, const AlignJob& job, const JobObserver& observer) {
  const ThreadScope threads(context.threads());
  Alignment result;
  on_first_rank(context.communicator(), [&] {
    const Claim claim(job.output.path);
    check_model_destination(job.output.path, job.output.if_exists);
    Model model = load_model(job.model);
    const Model older = load_model(job.older);
    Provenance provenance = begin_provenance(context);
    add_model(provenance, "model", job.model, &model);
    add_model(provenance, "align-to", job.older, &older);
    AlignJob again = job;
    provenance.job = job_file_text("align", table_of(again));
    result = align(context, model, older);
    model.provenance = std::move(provenance);
    save_model(model, job.output.path, job.output.if_exists);
    observer.on_note(fmt::format("saved {}: {}", job.output.path, result.summary()));
  });
  return gather_values(context.communicator(), result)[0];
}

}  // namespace halfstep
