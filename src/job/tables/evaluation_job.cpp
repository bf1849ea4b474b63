#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "data/ratings.hpp"
#include "halfstep/query_jobs.hpp"
#include "job/sources.hpp"
#include "job/voice.hpp"
#include "model/model_share.hpp"
#include "query/evaluator.hpp"

namespace halfstep {
namespace {

bool sees_the_files(const EvaluationJob& job) {
  const auto sees = [](const std::string& path) {
    std::error_code error;
    return std::filesystem::exists(path, error);
  };
  return sees(job.model) && std::ranges::all_of(job.test.paths, sees);
}

Evaluation evaluate_on_first(Context& context, EvaluationJob& job, const JobObserver& voice) {
  Evaluation result;
  on_first_rank(context.communicator(), [&] {
    const Model model = load_model(job.model);
    result = evaluate(context, model, take_whole(job.test, voice), job.k);
  });
  return gather_values(context.communicator(), result)[0];
}

Evaluation evaluate_in_shares(Context& context, EvaluationJob& job, const JobObserver& voice) {
  Communicator& ranks = context.communicator();
  const Model share = load_share(ranks, job.model, SeenItems::kLoad);
  // Rows in memory are rank 0's alone.
  if (any_rank(ranks, job.test.rows.has_value()) && ranks.rank() > 0) job.test.rows.emplace();
  Interactions test = take_share(context, job.test, voice);
  test.values = gather_values(ranks, test.values)[0];
  deal_users_like(ranks, test, share.users.ids);

  const Evaluator evaluator(ranks, share, test, job.k);
  Evaluation result = evaluator.counts();
  result.model = evaluator.of_model(context);
  result.baseline = evaluator.of_baseline();
  return result;
}

}  // namespace

Evaluation run_job(Context& context, EvaluationJob job, const JobObserver& observer) {
  const ThreadScope threads(context.threads());
  const JobObserver voice = voice_of(context, observer);
  const Evaluation result = any_rank(context.communicator(), !sees_the_files(job))
                                ? evaluate_on_first(context, job, voice)
                                : evaluate_in_shares(context, job, voice);
  if (result.users == 0)
    voice.on_warning("the test data has nothing to rank for any user of the model, so every metric is 0");
  return result;
}

}  // namespace halfstep
