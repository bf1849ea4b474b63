#pragma once

// What a command declares. parser.cpp turns it into flags and job-file keys, and is the only user of CLI11.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "halfstep/options.hpp"
#include "io/paths.hpp"

namespace halfstep::cli {

class Session;

/// One of some words.
struct Choice {
  std::vector<std::string> words;
  std::function<void(std::size_t)> set;
  std::string initial;
};

/// A flag without a value, whose job-file key is true or false.
struct Switch {
  std::function<void(bool)> set;
};

struct Option {
  /// "--flag", or a name without dashes for a positional argument.
  std::string name;
  std::variant<int*, std::uint64_t*, double*, std::optional<double>*, std::string*, std::vector<std::string>*,
               Choice, Switch>
      target;
  std::string help;
  bool required = false;
};

using Options = std::vector<Option>;

template <class Enum, class Target>
Choice choice_of(Target& target, std::string initial) {
  return {{kNames<Enum>.begin(), kNames<Enum>.end()},
          [&target](std::size_t i) { target = static_cast<Enum>(i); },
          std::move(initial)};
}
template <class Enum>
Choice choice(Enum& target) {
  return choice_of<Enum>(target, name_of(target));
}
template <class Enum>
Choice choice(std::optional<Enum>& target) {
  return choice_of<Enum>(target, "");
}

template <class Target>
Switch turns_on(Target& target) {
  return {[&target](bool given) { target = given; }};
}
template <class Target>
Switch turns_off(Target& target) {
  return {[&target](bool given) { target = !given; }};
}

class Command {
 public:
  Command(std::string command_name, std::string command_summary)
      : name(std::move(command_name)), summary(std::move(command_summary)) {}
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual void run(Session& session) = 0;

  std::string name;
  std::string summary;
  Options options;

 protected:
  void add(const Options& more) { options.insert(options.end(), more.begin(), more.end()); }
};

using Commands = std::vector<std::unique_ptr<Command>>;

/// What the arguments came to: a command whose options are set, or text to print instead, such as help.
struct Parsed {
  Command* command = nullptr;
  std::string text;
  std::string job_file;
};

/// Throws InputError for bad usage.
Parsed parse(const Commands& commands, int argc, const char* const* argv);
/// Sets a command's options from the job file alone, if there is one, and requires none.
Command& parse_table(const Commands& commands, const std::string& name, const std::string& job_file);

}  // namespace halfstep::cli
