#include <fmt/format.h>

#include "comm/collectives.hpp"
#include "halfstep/stage_jobs.hpp"

namespace halfstep {

Alignment run_job(Context& context, const AlignJob& job, const JobObserver& observer) {
  Alignment result;
  on_first_rank(context.communicator(), [&] {
    check_model_destination(job.output.path, job.output.if_exists);
    Model model = load_model(job.model);
    result = align(context, model, load_model(job.older));
    save_model(model, job.output.path, job.output.if_exists);
    observer.on_note(fmt::format("saved {}: {}", job.output.path, result.summary()));
  });
  return gather_values(context.communicator(), result)[0];
}

}  // namespace halfstep
