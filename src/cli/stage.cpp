#include "cli/stage.hpp"

#include <set>

#include "core/collectives.hpp"
#include "core/fail.hpp"
#include "model/results.hpp"

namespace halfstep::cli {
namespace fs = std::filesystem;

Options Stage::output_options(const char* help) {
  return {{"--output", &output, help, true},
          {"--overwrite", turns_on(overwrite_), "Replace results that are already there"}};
}

void Stage::prepare(const std::string& model, Earlier outputs) {
  check_options();
  if (output.empty()) output = beside_folder(model, '.' + name);
  if (lies_within(output, model))
    refuse("the output of the {} stage must lie outside the model's folder", name);
  if (outputs == Earlier::kRefuse && !overwrite_ && fs::exists(output) && !fs::is_empty(output))
    refuse("{}, the output of the {} stage, is already there; --overwrite replaces it", output, name);
  check_results_destination(fs::path(output) / ".trial", IfExists::kRefuse);
}

Json Stage::follow(Session& session, const Trained& trained, Earlier outputs) {
  overwrite_ = overwrite_ || outputs == Earlier::kReplace;
  keeps_earlier_ = outputs == Earlier::kKeep;
  return run_on(session, trained);
}

std::vector<Stage::Task> Stage::tasks_for(const std::vector<std::string>& inputs) const {
  std::vector<Task> tasks;
  for (const std::string& input : inputs) {
    const fs::path file = fs::path(beside_folder(input, "")).filename();
    tasks.push_back({input, inputs.size() == 1 ? fs::path(output) : output / file.stem()});
  }
  return tasks;
}

Json Stage::deal(Session& session, const std::vector<Task>& tasks,
                 const std::function<Json(const Task&)>& work) const {
  Communicator& ranks = session.ranks();
  static_cast<void>(session.context().backend());
  std::vector<std::size_t> own;
  collectively(ranks, [&] {
    check_options();
    std::set<fs::path> outputs;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const Task& task = tasks[i];
      if (!outputs.insert(task.output).second)
        refuse("two inputs would both be written to {}; rename one", task.output.string());
      if (static_cast<int>(i % ranks.size()) != ranks.rank() || (keeps_earlier_ && fs::exists(task.output)))
        continue;
      if (fs::exists(task.input) && lies_within(task.input, task.output))
        refuse("{} is an input, and would be lost by writing to {}", task.input, task.output.string());
      check_results_destination(task.output, if_exists());
      own.push_back(i);
    }
  });
  std::vector<Json> done(tasks.size());
  collectively(ranks, [&] {
    for (const std::size_t i : own) {
      done[i] = work(tasks[i]);
      if (!done[i].is_null())
        done[i].update({{"input", tasks[i].input}, {"output", tasks[i].output}, {"rank", ranks.rank()}});
    }
  });
  Json results = Json::array();
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const Json result =
        Json::parse(broadcast_text(ranks, json_text(done[i]), static_cast<int>(i % ranks.size())));
    if (result.is_null()) continue;
    session.note(fmt::format("saved {}: {}", tasks[i].output.string(), result["summary"].get<std::string>()));
    results.emplace_back(result).erase("summary");
  }
  return results;
}

void Stage::print(Session& session, const Json& results) {
  if (session.json) print_json(session, results.size() == 1 ? results[0] : Json{{"results", results}});
}

}  // namespace halfstep::cli
