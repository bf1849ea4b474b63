#include "job/tasks.hpp"

#include <set>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "io/claim.hpp"
#include "io/paths.hpp"
#include "job/voice.hpp"
#include "model/results.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

std::string summary(const NmfFigures& figures) {
  return fmt::format("objective {:.6g} after {} iterations, stopped by {}", figures.objective,
                     figures.iterations, name_of(figures.stopped_by));
}

std::string summary(const PolarFigures& figures) {
  const PolarReport& report = figures.report;
  return fmt::format("{} iterations of {}; residual {:.1e}, orthogonality {:.1e}", report.iterations,
                     name_of(report.method), report.residual, report.orthogonality);
}

std::string summary(const SequenceFigures& figures) {
  return fmt::format("epoch {} of {}", figures.kept_epoch, figures.epochs);
}

void check_input_is_safe(const Task& task) {
  if (fs::exists(task.input) && lies_within(task.input, task.output))
    refuse("{} is an input, and would be lost by writing to {}", task.input, task.output.string());
  check_outside(task.output, {task.input});
}

}  // namespace

std::vector<Task> tasks_for(const std::vector<std::string>& inputs, const fs::path& output) {
  std::vector<Task> tasks;
  for (const std::string& input : inputs) {
    const fs::path file = fs::path(beside_folder(input, "")).filename();
    tasks.push_back({input, inputs.size() == 1 ? output : output / file.stem()});
  }
  return tasks;
}

std::vector<StageResult> deal(Context& context, const std::vector<Task>& tasks, IfExists if_exists,
                              const JobObserver& observer, const TaskWork& work) {
  Communicator& ranks = context.communicator();
  const auto owner_of = [&](std::size_t task) { return static_cast<int>(task % ranks.size()); };
  collectively(ranks, [&] {
    if (tasks.empty()) refuse("no input was given");
    std::set<fs::path> outputs;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      if (!outputs.insert(tasks[i].output).second)
        refuse("two inputs would both be written to {}; rename one", tasks[i].output.string());
      if (owner_of(i) == ranks.rank()) check_input_is_safe(tasks[i]);
    }
  });
  // One output is held throughout, so that two jobs with the same outputs do not win some of them each.
  // Holding all would take a descriptor for each.
  const std::size_t least = std::ranges::min_element(tasks, {}, &Task::output) - tasks.begin();
  std::optional<Claim> throughout;
  collectively(ranks, [&] {
    if (owner_of(least) == ranks.rank()) throughout.emplace(tasks[least].output);
  });
  collectively(ranks, [&] {
    for (std::size_t i = ranks.rank(); i < tasks.size(); i += ranks.size())
      check_results_destination(tasks[i].output, if_exists);
  });

  const JobObserver voice = own_voice_of(context, observer);
  std::vector<std::optional<StageFigures>> done(tasks.size());
  collectively(ranks, [&] {
    for (std::size_t i = ranks.rank(); i < tasks.size(); i += ranks.size()) {
      const Claim claim(tasks[i].output);
      done[i] = work(tasks[i], voice);
    }
  });

  static_assert(std::is_trivially_copyable_v<std::optional<StageFigures>>, "they travel as bytes");
  std::vector<StageResult> results;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    ranks.broadcast(std::as_writable_bytes(std::span(&done[i], 1)), owner_of(i));
    if (!done[i]) continue;
    results.push_back({tasks[i].input, tasks[i].output, owner_of(i), *done[i]});
    voice.on_note(fmt::format("saved {}: {}", results.back().output,
                              std::visit([](const auto& figures) { return summary(figures); }, *done[i])));
  }
  return results;
}

}  // namespace halfstep
