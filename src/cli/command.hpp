#pragma once

#include "halfstep/option_tables.hpp"

namespace halfstep::cli {

struct Command {
  std::string name;
  std::string summary;
  /// They point into the session, and into a job that `run` keeps alive.
  OptionTable options;
  std::function<void()> run;
  /// Asked once the options are set. If it says no, rank 0 runs the command alone, and MPI is not started.
  std::function<bool()> uses_ranks = [] { return true; };
};

inline bool on_one_rank() { return false; }

using Commands = std::vector<Command>;

}  // namespace halfstep::cli
