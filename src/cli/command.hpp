#pragma once

#include "halfstep/option_tables.hpp"

namespace halfstep::cli {

struct Command {
  std::string name;
  std::string summary;
  /// They point into the session, and into a job that `run` keeps alive.
  OptionTable options;
  std::function<void()> run;
};

using Commands = std::vector<Command>;

}  // namespace halfstep::cli
