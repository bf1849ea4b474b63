#include "comm/collectives.hpp"
#include "halfstep/query_jobs.hpp"
#include "job/sources.hpp"

namespace halfstep {

Evaluation run_job(Context& context, EvaluationJob job, const JobObserver& observer) {
  Evaluation result;
  on_first_rank(context.communicator(), [&] {
    const Model model = load_model(job.model);
    result = evaluate(context, model, take_whole(job.test, observer), job.k);
    if (result.users == 0)
      observer.on_warning(
          "the test data has nothing to rank for any user of the model, so every metric is 0");
  });
  return result;
}

}  // namespace halfstep
