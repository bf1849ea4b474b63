#pragma once

// Work that is local to a rank, dealt out to the ranks.

#include "halfstep/stage_jobs.hpp"

namespace halfstep {

struct Task {
  std::string input;
  std::filesystem::path output;
};

/// One input goes to `output`, and each of several to a folder in it that is named after the input.
std::vector<Task> tasks_for(const std::vector<std::string>& inputs, const std::filesystem::path& output);

/// Gets a task and this rank's own voice. It must not communicate, and gives nothing if it wrote nothing.
using TaskWork = std::function<std::optional<StageFigures>(const Task&, const JobObserver&)>;

/// Rank r takes tasks r, r + ranks, and so on, once every output's place has been checked.
/// Every rank calls it, and gets all the results.
std::vector<StageResult> deal(Context& context, const std::vector<Task>& tasks, IfExists if_exists,
                              const JobObserver& observer, const TaskWork& work);

}  // namespace halfstep
