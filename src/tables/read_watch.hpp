#pragma once

#include <atomic>
#include <functional>

#include "base/meter.hpp"
#include "comm/communicator.hpp"
#include "halfstep/tables.hpp"

namespace halfstep {

/// Keeps the calling thread free while others read: to report progress, and to stop all ranks when any is
/// asked to, even if the reading is blocked on a pipe.
class ReadWatch {
 public:
  /// `total` is the bytes of all files, or 0 if that is unknown. Nothing is reported then.
  ReadWatch(Communicator& ranks, const ReadOptions& options, Offset total);

  /// As collectively(), but that `step` runs on another thread, and all ranks may throw Stopped.
  void run(const std::function<void()>& step);
  /// Every rank calls it once all is read.
  void finish();

  // For a step, on any thread. Both throw once it is to end early, so it must call one of them often.
  void advance(Offset bytes);
  void check() const;

 private:
  void report();

  Communicator& ranks_;
  const ReadOptions& options_;
  /// About what this rank has to read.
  Offset own_;
  std::optional<Meter> meter_;
  Offset reported_ = 0;
  std::atomic<Offset> done_ = 0;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace halfstep
