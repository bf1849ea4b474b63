#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "halfstep/file_jobs.hpp"
#include "halfstep/json.hpp"
#include "halfstep/stage_jobs.hpp"

namespace halfstep::cli {
namespace {

/// One input's result, or `results`.
Json json_of(const std::vector<StageResult>& results) {
  Json list = Json::array();
  for (const StageResult& result : results) list.push_back(Json::parse(format_result(result)));
  return list.size() == 1 ? list[0] : Json{{"results", list}};
}

Json json_of(const Alignment& result) {
  return {{"shared_items", result.shared_items},
          {"cosine_before", result.cosine_before},
          {"cosine_after", result.cosine_after}};
}

template <class Job>
Command stage_command(Session& session, const char* name, const char* summary, Job initial) {
  const auto job = std::make_shared<Job>(std::move(initial));
  const auto run = [job, &session] {
    print_json(session, json_of(run_job(session.context(), *job, session.observer())));
  };
  return {name, summary, joined({table_of(*job), session.device_options()}), run};
}

}  // namespace

Command nmf_command(Session& session) {
  return stage_command(session, "nmf", "Factor a non-negative matrix, or ratings, as W H",
                       NmfJob{.matrices = in_files({})});
}

Command polar_command(Session& session) {
  return stage_command(session, "polar",
                       "Factor a matrix as Q H, with Q orthonormal and H positive semidefinite", PolarJob());
}

Command align_command(Session& session) {
  return stage_command(session, "align",
                       "Rotate a model's factors onto an older model's, which changes no score", AlignJob());
}

Command sequence_command(Session& session) {
  return stage_command(session, "sequence",
                       "Learn what comes next from the order of events, on top of a model's item factors",
                       SequenceJob{.data = in_files({})});
}

}  // namespace halfstep::cli
