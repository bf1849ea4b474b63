#pragma once

#include <thread>

#include "base/fail.hpp"
#include "base/stopwatch.hpp"

namespace halfstep {

/// How long a rank waits for the others, and whether it has ever given up. From then on the ranks are out of
/// step, and nothing may wait for them again. MPI and NCCL share one.
class Deadline {
 public:
  Deadline(double seconds, bool& given_up) : seconds_(seconds), given_up_(given_up) {}

  void give_up() { given_up_ = true; }
  void check_in_step() const {
    if (given_up_) fail("the job has lost a rank, and cannot go on");
  }

  /// Polls until done() is true. A dead or frozen rank would make that for ever, so at the deadline it
  /// throws.
  template <class Done>
  void wait_until(const Done& done, std::string_view operation) {
    check_in_step();
    const Stopwatch watch;
    while (!done()) {
      const double waited = watch.seconds();
      if (waited > seconds_) {
        give_up();
        fail("{} did not finish within {:g} s: a rank has died or is frozen, or needs a longer --deadline",
             operation, seconds_);
      }
      // A short wait is for the network. A long one is for another rank's work, which may need this core.
      if (waited > 0.1) {
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      } else {
        std::this_thread::yield();
      }
    }
  }

 private:
  double seconds_;
  bool& given_up_;
};

}  // namespace halfstep
