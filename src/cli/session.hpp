#pragma once

#include <chrono>
#include <memory>

#include "cli/job_file.hpp"
#include "cli/progress.hpp"
#include "halfstep/job.hpp"
#include "halfstep/observer.hpp"

namespace halfstep::cli {

/// What every command has: its ranks, its device, its job file, and the terminal.
class Session {
 public:
  Session();

  /// --json and --quiet.
  OptionTable output_options();
  /// Those, and --device and the like.
  OptionTable device_options();
  /// Those, and --memory-limit and --placement, which only training heeds.
  OptionTable training_options();

  /// Joins the job on first use.
  Communicator& ranks();
  /// Null before that.
  [[nodiscard]] Communicator* ranks_if_joined() const { return ranks_.get(); }
  /// Before context(): makes --device auto the CPU, without a look at the GPUs.
  void prefer_cpu();
  /// Made on first use.
  Context& context();
  /// Whether this is rank 0. It does not start MPI.
  [[nodiscard]] bool speaks();
  /// Since the program started.
  [[nodiscard]] double seconds() const;

  /// Shows a job's notes, warnings and progress on stderr.
  JobObserver observer();
  void note(const std::string& text);
  /// Prints a result on stdout, if this is rank 0.
  void print(std::string_view text);
  void print_error(const std::string& message);

  JobFile job_file;
  bool json = false;
  bool quiet = false;

 private:
  void print_aside(const std::string& line);

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  ContextOptions device_;
  bool prefers_cpu_ = false;
  JobOptions job_;
  std::shared_ptr<Communicator> ranks_;
  std::optional<Context> context_;
  Progress progress_;
};

}  // namespace halfstep::cli
