#pragma once

#include "cli/session.hpp"
#include "halfstep/model.hpp"

namespace halfstep::cli {

/// Shows iterations on stderr: one bar on a terminal, and a line each elsewhere.
class Progress {
 public:
  Progress(Session& session, int iterations);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { end_line(); }

  void show(const Iteration& iteration);
  /// Call it before printing anything else.
  void end_line();

 private:
  Session& session_;
  int iterations_;
  bool draws_bar_;
  bool line_open_ = false;
};

/// "12.3 ms" or "4.56 s".
std::string duration_text(double seconds);

}  // namespace halfstep::cli
