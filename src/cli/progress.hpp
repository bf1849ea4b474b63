#pragma once

#include "halfstep/model.hpp"

namespace halfstep::cli {

/// Shows iterations on stderr: one bar on a terminal, and a line each elsewhere.
class Progress {
 public:
  void show(const Iteration& iteration, int most);
  /// Call it before printing anything else.
  void end_line();

 private:
  /// The iteration whose bar is on the line that is open, or 0.
  int drawn_ = 0;
};

}  // namespace halfstep::cli
