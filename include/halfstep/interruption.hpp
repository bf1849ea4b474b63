#pragma once

#include <chrono>
#include <functional>

namespace halfstep {

/// While it lives, the library's long loops on this thread call `check` about ten times a second. To stop
/// them, throw. It is for a job of one rank: with several, use JobObserver::should_stop.
class Interruption {
 public:
  explicit Interruption(std::function<void()> check);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  /// Calls the check of this thread's latest Interruption, if there is one and it is due.
  static void poll();

 private:
  std::function<void()> check_;
  std::chrono::steady_clock::time_point due_;
  Interruption* outer_;
};

}  // namespace halfstep
