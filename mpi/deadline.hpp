#pragma once

#include <thread>

#include "base/fail.hpp"
#include "base/stopwatch.hpp"
#include "mpi/heartbeat.hpp"

namespace halfstep {

/// How long a rank waits for the others, and whether it has ever given up. From then on the ranks are out of
/// step, and nothing may wait for them again. MPI and NCCL share one.
class Deadline {
 public:
  Deadline(double seconds, bool& given_up) : seconds_(seconds), given_up_(given_up) {}

  /// From now on a wait goes on past the deadline for as long as all ranks are alive and one is busy. The
  /// heartbeat must outlive this. With null it does not.
  void heed(Heartbeat* heartbeat) { heartbeat_ = heartbeat; }

  /// The heartbeat ends too, since any call of MPI advances the operations that were given up.
  void give_up() {
    given_up_ = true;
    if (heartbeat_ != nullptr) heartbeat_->stop();
  }
  void check_in_step() const {
    if (given_up_) fail("the job has lost a rank, and cannot go on");
  }

  /// Polls until done() is true. A dead or frozen rank would make that for ever, so at the deadline it
  /// throws.
  template <class Done>
  void wait_until(const Done& done, std::string_view operation) {
    check_in_step();
    const Stopwatch watch;
    if (heartbeat_ != nullptr) heartbeat_->set_waiting(true);
    while (!done()) {
      const double waited = watch.seconds();
      if (const std::optional<std::string> reason = waited > seconds_ ? fault() : std::nullopt) {
        give_up();
        fail("{} did not finish within {:g} s: {}", operation, seconds_, *reason);
      }
      // A short wait is for the network. A long one is for another rank's work, which may need this core.
      if (waited > 0.1) {
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      } else {
        std::this_thread::yield();
      }
    }
    if (heartbeat_ != nullptr) heartbeat_->set_waiting(false);
  }

 private:
  [[nodiscard]] std::optional<std::string> fault() const {
    if (heartbeat_ != nullptr) return heartbeat_->fault(seconds_);
    return "a rank has died or is frozen, or needs a longer --deadline";
  }

  double seconds_;
  bool& given_up_;
  Heartbeat* heartbeat_ = nullptr;
};

}  // namespace halfstep
