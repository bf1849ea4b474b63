#pragma once

#include <thread>

#include "base/fail.hpp"
#include "base/stopwatch.hpp"

namespace halfstep {

/// Polls until done() is true. A dead or frozen rank would make that for ever, so after `seconds` it throws.
template <class Done>
void wait_until(const Done& done, double seconds, const char* operation) {
  const Stopwatch watch;
  while (!done()) {
    const double waited = watch.seconds();
    if (waited > seconds) {
      fail("{} did not finish within {:g} s: a rank has died or is frozen, or needs a longer --deadline",
           operation, seconds);
    }
    // A short wait is for the network. A long one is for another rank's work, which may need this core.
    if (waited > 0.1) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    } else {
      std::this_thread::yield();
    }
  }
}

}  // namespace halfstep
