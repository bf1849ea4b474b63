#pragma once

#include "cli/command.hpp"
#include "cli/toml.hpp"

namespace halfstep::cli {

/// The file of --config, which has a table of options for each command.
class JobFile {
 public:
  /// One without keys.
  JobFile() = default;
  /// Throws InputError, with the line, unless it is TOML and every key is an option of its table's command.
  JobFile(std::string path, const Commands& commands);

  /// Sets an option from the command's table. False if that has no value for it.
  [[nodiscard]] bool set(const std::string& command, const Option& option) const;

  /// Of settings that the command will pass over, though they seem meant for it.
  [[nodiscard]] std::vector<std::string> warnings(const std::string& command) const;

 private:
  void check_key(const Setting& setting, const Commands& commands) const;
  [[noreturn]] void refuse(const Setting& setting, std::string_view reason) const;

  std::string path_;
  std::vector<Setting> settings_;
};

}  // namespace halfstep::cli
