#include <csignal>

#include "cli/commands.hpp"
#include "cli/evaluation_text.hpp"
#include "cli/json.hpp"
#include "halfstep/file_jobs.hpp"
#include "halfstep/json.hpp"
#include "halfstep/query_jobs.hpp"

namespace halfstep::cli {
namespace {

/// A command whose result is a table: CSV on stdout, a file, or the `rows` of --json.
template <class Job>
Command table_command(Session& session, const char* name, const char* summary, Job initial) {
  const auto job = std::make_shared<Job>(std::move(initial));
  const auto run = [job, &session] {
    std::signal(SIGPIPE, SIG_DFL);  // as in `halfstep recommend | head`, which ends without a word
    job->output.json = session.json;
    if (needs_no_gpu(*job)) session.prefer_cpu();
    run_job(session.context(), *job, session.observer());
  };
  return {name, summary, joined({table_of(*job), session.device_options()}), run};
}

}  // namespace

Command evaluate_command(Session& session) {
  const auto job = std::make_shared<EvaluationJob>(EvaluationJob{.test = in_files({})});
  const auto run = [job, &session] {
    const Evaluation result = run_job(session.context(), *job, session.observer());
    session.json ? print_json(session, Json::parse(format_evaluation(result, job->k)))
                 : session.print(evaluation_text(result, *job));
  };
  return {"evaluate", "Score a model on held-out interactions, beside a baseline",
          joined({table_of(*job), session.device_options()}), run};
}

Command recommend_command(Session& session) {
  return table_command(
      session, "recommend", "List the best unseen items for some users, or for all",
      RecommendationJob{.history = in_files({}), .block_pairs = in_files({}), .candidates = in_files({})});
}

Command similar_command(Session& session) {
  return table_command(session, "similar",
                       "List the items most like some items or like each, or users like some users",
                       SimilarityJob());
}

Command audience_command(Session& session) {
  return table_command(session, "audience", "List the users who would most like some items, or each",
                       AudienceJob());
}

Command explain_command(Session& session) {
  return table_command(session, "explain", "Split a user's score for an item over what the user did",
                       ExplanationJob{.data = in_files({})});
}

Command extend_command(Session& session) {
  const auto job = std::make_shared<ExtensionJob>(ExtensionJob{.data = in_files({})});
  const auto run = [job, &session] {
    const auto [users, items, new_users, new_items] = run_job(session.context(), *job, session.observer());
    print_json(session,
               {{"users", users}, {"items", items}, {"new_users", new_users}, {"new_items", new_items}});
  };
  return {"extend", "Add new users and items to a model, without retraining",
          joined({table_of(*job), session.device_options()}), run};
}

Command predict_command(Session& session) {
  return table_command(session, "predict", "Score pairs of a user and an item, in the order given",
                       PredictionJob{.pairs = in_files({})});
}

}  // namespace halfstep::cli
