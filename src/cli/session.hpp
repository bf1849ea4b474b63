#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "halfstep/context.hpp"
#include "halfstep/job.hpp"
#include "halfstep/tables.hpp"

namespace halfstep::cli {

/// What every command has: its ranks, its device, and a voice, which only rank 0 uses.
class Session {
 public:
  /// --device and the like.
  Options device_options();
  /// --user-column and the like, for `reading`.
  Options reading_options();
  /// --json and --quiet.
  Options output_options();

  /// Joins the job on first use.
  Communicator& ranks();
  /// Null before that.
  [[nodiscard]] Communicator* joined() const { return ranks_.get(); }
  Context& context();
  [[nodiscard]] bool speaks();

  void note(const std::string& text);
  void warn(const std::string& text);
  /// Prints a result on stdout.
  void print(std::string_view text);

  ReadOptions reading{.on_note = [this](const std::string& text) { note(text); },
                      .on_warning = [this](const std::string& text) { warn(text); }};
  /// Sets another command's options from its table in the job file, as parse_table() does.
  std::function<Command&(const std::string&)> configure;
  /// A size as the user wrote it, or empty.
  std::string memory_limit;
  bool json = false;
  bool quiet = false;

 private:
  ContextOptions device_;
  JobOptions job_;
  std::shared_ptr<Communicator> ranks_;
  std::optional<Context> context_;
};

}  // namespace halfstep::cli
