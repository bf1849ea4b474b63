#include <algorithm>
#include <filesystem>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "data/ratings.hpp"
#include "halfstep/query_jobs.hpp"
#include "job/sources.hpp"
#include "job/tables/id_list.hpp"
#include "job/tables/user_metrics_file.hpp"
#include "job/voice.hpp"
#include "model/model_share.hpp"
#include "query/evaluate.hpp"
#include "query/metrics.hpp"

namespace halfstep {
namespace {

std::vector<std::string> inputs_of(const EvaluationJob& job) {
  std::vector<std::string> paths = job.test.paths;
  paths.push_back(job.model);
  for (const std::string& path : {job.allow, job.block, job.against}) {
    if (!path.empty()) paths.push_back(path);
  }
  return paths;
}

bool sees_the_files(const EvaluationJob& job) {
  return std::ranges::all_of(inputs_of(job), [](const std::string& path) {
    std::error_code error;
    return std::filesystem::exists(path, error);
  });
}

std::vector<int> cutoffs_of(const EvaluationJob& job) {
  std::vector<int> all_k = job.more_k;
  all_k.insert(all_k.begin(), job.k);
  return all_k;
}

/// `other` must outlive them.
EvaluationOptions options_of(const EvaluationJob& job, const Model& model, const std::optional<Model>& other,
                             const JobObserver& voice) {
  EvaluationOptions options{.k = cutoffs_of(job),
                            .keep_seen = job.keep_seen,
                            .unknown = job.unknown,
                            .against = other ? &*other : nullptr,
                            .per_user = !job.per_user.empty()};
  if (!job.allow.empty()) options.allow = read_allowed(job.allow, model.items.ids, voice);
  if (!job.block.empty()) options.block = read_blocked(job.block, model.items.ids, voice);
  return options;
}

Evaluation evaluate_on_first(Context& context, EvaluationJob& job, const JobObserver& voice) {
  Communicator& ranks = context.communicator();
  Evaluation result;
  on_first_rank(ranks, [&] {
    const Model model = load_model(job.model);
    std::optional<Model> other;
    if (!job.against.empty()) other = load_model(job.against);
    const EvaluationOptions options = options_of(job, model, other, voice);
    job.test.reading = reading_for_test(job.test.reading, model);
    result = evaluate(context, model, take_whole(job.test, voice), options);
  });
  const auto share = [&](auto&... parts) { ((parts = gather_values(ranks, parts)[0]), ...); };
  share(result.model, result.baseline, result.users, result.unknown_user_rows, result.unknown_item_rows,
        result.seen_rows, result.ruled_out_rows, result.unwanted_rows);
  return result;
}

Evaluation evaluate_in_shares(Context& context, EvaluationJob& job, const JobObserver& voice) {
  Communicator& ranks = context.communicator();
  const Model share = load_share(ranks, job.model, SeenItems::kLoad);
  std::optional<Model> other;
  if (!job.against.empty()) {
    other = load_share(ranks, job.against, SeenItems::kLoad);
    move_users_like(ranks, *other, share.users.ids, SeenItems::kLoad);
  }
  EvaluationOptions options;
  collectively(ranks, [&] { options = options_of(job, share, other, voice); });
  // Rows in memory are rank 0's alone.
  if (any_rank(ranks, job.test.rows.has_value()) && ranks.rank() > 0) job.test.rows.emplace();
  job.test.reading = reading_for_test(job.test.reading, share);
  Interactions test = take_share(context, job.test, voice);
  test.values = gather_values(ranks, test.values)[0];
  deal_users_like(ranks, test, share.users.ids);
  return evaluate_shares(context, ranks, share, test, options);
}

}  // namespace

Evaluation run_job(Context& context, EvaluationJob job, const JobObserver& observer) {
  const ThreadScope threads(context.threads());
  Communicator& ranks = context.communicator();
  const JobObserver voice = voice_of(context, observer);
  collectively(ranks, [&] {
    check_cutoffs(cutoffs_of(job));
    if (job.spreadsheet && job.per_user.empty()) refuse("--spreadsheet needs --per-user");
  });
  std::optional<UserMetricsFile> file;
  if (!job.per_user.empty())
    file.emplace(ranks, RowOutput{job.per_user, job.spreadsheet}, cutoffs_of(job), inputs_of(job));

  Evaluation result = any_rank(ranks, !sees_the_files(job)) ? evaluate_on_first(context, job, voice)
                                                            : evaluate_in_shares(context, job, voice);
  if (file) file->write(std::exchange(result.per_user, {}));
  std::ranges::for_each(result.warnings(), voice.on_warning);
  return result;
}

}  // namespace halfstep
