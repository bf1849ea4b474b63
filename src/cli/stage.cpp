#include "cli/stage.hpp"

#include <set>

#include "base/fail.hpp"
#include "cli/stop_signals.hpp"
#include "comm/collectives.hpp"
#include "model/results.hpp"

namespace halfstep::cli {
namespace fs = std::filesystem;

Options Stage::output_options(const char* help) {
  return {{"--output", &output, help, true},
          {"--overwrite", turns_on(overwrite_), "Replace results that are already there"}};
}

Stage& Stage::prepare(Session& session, const std::string& stage_name, const Trained& planned,
                      IfExists earlier_output) {
  Stage* stage = nullptr;
  collectively(session.ranks(), [&] {
    if (stage_name != "nmf" && stage_name != "polar" && stage_name != "sequence")
      refuse("--stages takes nmf, polar and sequence, not {}", shown(stage_name));
    ReadOptions reading;
    stage = &dynamic_cast<Stage&>(session.configure(stage_name, reading));
    stage->reading_ = std::move(reading);
    stage->check_options();
  });
  if (stage->output.empty()) stage->output = beside_folder(planned.model, '.' + stage_name);
  stage->overwrite_ = stage->overwrite_ || earlier_output == IfExists::kReplace;
  on_first_rank(session.ranks(), [&] {
    const std::string& place = stage->output;
    stage->check_plan(planned);
    check_outside(place, planned.data);
    if (lies_within(place, planned.model))
      refuse("the output of the {} stage must lie outside the model's folder", stage_name);
    if (!stage->overwrite_ && fs::exists(place) && !fs::is_empty(place))
      refuse("{}, the output of the {} stage, is already there; --overwrite replaces it", place, stage_name);
    check_results_destination(fs::path(place) / ".trial", IfExists::kRefuse);
  });
  return *stage;
}

Json Stage::follow(Session& session, const Trained& trained) {
  // The stamp is a copy of the model's manifest, and is written last.
  const fs::path stamp = fs::path(output) / kStampName;
  std::string manifest;
  bool done = false;
  on_first_rank(session.ranks(), [&] {
    manifest = File::open(fs::path(trained.model) / kManifestName).read_text();
    done = fs::exists(stamp) && File::open(stamp).read_text() == manifest;
  });
  if (any_rank(session.ranks(), done)) return Json::array();
  if (any_rank(session.ranks(), stop_requested()))
    throw Agreed<Stopped>(fmt::format("stopped before the {} stage; --resume continues", name));
  session.reading = reading_;
  Json results = run_on(session, trained);
  on_first_rank(session.ranks(), [&] { replace_file(stamp, manifest); });
  return results;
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
  session.reading.on_warning = Session::warn_from_any_rank;
  std::vector<std::size_t> own;
  collectively(ranks, [&] {
    check_options();
    std::set<fs::path> outputs;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const Task& task = tasks[i];
      if (!outputs.insert(task.output).second)
        refuse("two inputs would both be written to {}; rename one", task.output.string());
      if (static_cast<int>(i % ranks.size()) != ranks.rank()) continue;
      if (fs::exists(task.input) && lies_within(task.input, task.output))
        refuse("{} is an input, and would be lost by writing to {}", task.input, task.output.string());
      check_outside(task.output, {task.input});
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
