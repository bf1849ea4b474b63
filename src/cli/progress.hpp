#pragma once

#include <chrono>

#include "halfstep/observer.hpp"

namespace halfstep::cli {

/// Text that cannot be written is dropped: the work matters more than the news of it.
void put_on_stderr(std::string_view text);

/// Shows on stderr how far a job has come.
class Progress {
 public:
  /// One bar on a terminal, and a line each elsewhere.
  void show(const Iteration& iteration, int most);
  /// A bar on a terminal, which is wiped when all is done, and nothing elsewhere.
  void show(const Transfer& transfer);
  /// Call it before printing anything else.
  void end_line();

 private:
  using Clock = std::chrono::steady_clock;

  void wipe_transfer();

  /// The iteration whose bar is on the line that is open, or 0.
  int drawn_ = 0;
  /// That bar's text. A transfer's is drawn over it, and then gives way to it again.
  std::string iteration_line_;
  /// Whether a transfer's bar is on the line instead, when the transfer began, and when to draw it again.
  bool transfer_drawn_ = false;
  Clock::time_point began_;
  Clock::time_point next_drawing_;
};

}  // namespace halfstep::cli
