#include <csignal>

#include "cli/commands.hpp"
#include "cli/evaluation_text.hpp"
#include "cli/json.hpp"
#include "halfstep/error.hpp"
#include "halfstep/file_jobs.hpp"
#include "halfstep/json.hpp"
#include "halfstep/query_jobs.hpp"
#include "halfstep/ranks.hpp"

namespace halfstep::cli {
namespace {

Json json_of(const RowTable& table) {
  Json rows = Json::array();
  for (const std::vector<RowTable::Cell>& cells : table.rows) {
    Json& row = rows.emplace_back();
    for (std::size_t column = 0; column < cells.size(); ++column)
      std::visit([&](const auto& cell) { row[table.columns[column]] = cell; }, cells[column]);
  }
  return {{"rows", std::move(rows)}};
}

/// A command whose result is a table: CSV on stdout, a file, or the `rows` of --json.
template <class Job>
Command table_command(Session& session, const char* name, const char* summary, Job initial) {
  const auto job = std::make_shared<Job>(std::move(initial));
  const auto run = [job, &session] {
    agree_on_errors(session.ranks(), [&] {
      if (session.json && !job->output.path.empty())
        throw InputError("--json prints on stdout, so it cannot go with --output");
    });
    std::signal(SIGPIPE, SIG_DFL);  // as in `halfstep recommend | head`, which ends without a word
    job->output.returned = session.json;
    print_json(session, json_of(run_job(session.context(), *job, session.observer())));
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
  return table_command(session, "recommend", "List the best unseen items for some users, or for all",
                       RecommendationJob{.history = in_files({})});
}

Command similar_command(Session& session) {
  return table_command(session, "similar", "List the items most like some items, or like each",
                       SimilarityJob());
}

Command predict_command(Session& session) {
  return table_command(session, "predict", "Score pairs of a user and an item, in the order given",
                       PredictionJob{.pairs = in_files({})});
}

}  // namespace halfstep::cli
