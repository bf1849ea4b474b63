#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <utility>

#include "halfstep/array.hpp"

namespace halfstep {

/// Hears how many bytes of how many are done.
using OnProgress = std::function<void(Offset, Offset)>;

/// Adds up the bytes that many threads get through, and reports them on the thread that made it.
class Meter {
 public:
  /// This rank has `own` of the job's `total` bytes to do. The other ranks are taken to keep pace with it.
  Meter(OnProgress report, Offset own, Offset total) : report_(std::move(report)), own_(own), total_(total) {
    advance(0);
  }

  void advance(Offset bytes) {
    const Offset done = done_ += bytes;
    if (done >= own_ || !report_ || std::this_thread::get_id() != thread_) return;
    const double part = static_cast<double>(done) / static_cast<double>(own_);
    report_(static_cast<Offset>(part * static_cast<double>(total_)), total_);
  }
  [[nodiscard]] Offset done() const { return done_; }
  /// The one report in which all bytes are done.
  void finish() const {
    if (report_) report_(total_, total_);
  }

 private:
  OnProgress report_;
  Offset own_;
  Offset total_;
  std::atomic<Offset> done_ = 0;
  std::thread::id thread_ = std::this_thread::get_id();
};

}  // namespace halfstep
