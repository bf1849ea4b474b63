#pragma once

#include "cli/json.hpp"

namespace halfstep::cli {

/// What `train` hands to its stages.
struct Trained {
  std::string model;
  std::vector<std::string> data;
  /// The ratings of this rank's run of users, if a stage wants them.
  const Interactions* shard = nullptr;
};

/// A rank-local command that a job file can also run after training.
class Stage : public Command {
 public:
  /// Before training: sets up the stage of this name, and throws InputError for what would fail afterwards.
  /// Every rank calls both.
  static Stage& prepare(Session& session, const std::string& stage_name, const Trained& planned,
                        IfExists earlier_output);
  /// Does nothing if the output was made from this very model.
  Json follow(Session& session, const Trained& trained);
  [[nodiscard]] virtual bool wants_shard() const { return false; }

 protected:
  Stage(std::string command_name, std::string command_summary)
      : Command(std::move(command_name), std::move(command_summary)) {}
  /// --output and --overwrite.
  Options output_options(const char* help);

  virtual void check_options() const {}
  virtual void check_plan(const Trained& /*planned*/) const {}
  virtual Json run_on(Session& session, const Trained& trained) = 0;

  struct Task {
    std::string input;
    std::filesystem::path output;
  };
  /// One input goes to the output folder,
  /// and each of several to a folder in it that is named after the input.
  [[nodiscard]] std::vector<Task> tasks_for(const std::vector<std::string>& inputs) const;
  /// Rank r takes tasks r, r + ranks, and so on. Every rank gets all that `work` returns, which may be null.
  Json deal(Session& session, const std::vector<Task>& tasks,
            const std::function<Json(const Task&)>& work) const;
  /// One task's result, or `results`.
  static void print(Session& session, const Json& results);
  [[nodiscard]] IfExists if_exists() const { return overwrite_ ? IfExists::kReplace : IfExists::kRefuse; }

  std::string output;

 private:
  bool overwrite_ = false;
  ReadOptions reading_;
};

enum class Dtype : std::uint8_t { kAuto, kFloat32, kFloat64 };

inline Option dtype_option(Dtype& dtype) {
  return {
      "--dtype",
      Choice{
          {"auto", "float32", "float64"}, [&dtype](std::size_t i) { dtype = static_cast<Dtype>(i); }, "auto"},
      "The numbers to compute in; auto takes float64 for a dense matrix of float64 or of text"};
}

}  // namespace halfstep::cli
