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

  /// Sets another command's options from its table in the job file. The session's own stay as they are, and
  /// `its_reading` gets them with that table's keys on top.
  Command& configure(const std::string& command, ReadOptions& its_reading);

  void note(const std::string& text);
  void warn(const std::string& text);
  static void warn_from_any_rank(const std::string& text);
  /// Prints a result on stdout.
  void print(std::string_view text);

  ReadOptions reading{.on_note = [this](const std::string& text) { note(text); },
                      .on_warning = [this](const std::string& text) { warn(text); }};
  std::function<Command&(const std::string&)> parse_table;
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
