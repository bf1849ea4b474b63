#pragma once

#include <functional>
#include <string>

#include "halfstep/tune.hpp"

namespace halfstep {

/// How far reading or saving has come. On several ranks it is an estimate, from rank 0's part.
struct Transfer {
  /// "reading" or "saving".
  const char* action;
  /// Bytes of files. They start at 0, and are equal in the last report alone.
  Offset done;
  Offset total;
};

/// Hears how a whole job goes, on the calling thread. To stop it, throw.
struct JobObserver {
  // The job says each of these once, so they can be printed as they come: on rank 0,
  // except for a warning of what another rank read alone.
  std::function<void(const std::string&)> on_note = [](const std::string&) {};
  std::function<void(const std::string&)> on_warning = [](const std::string&) {};
  /// Of training or of a stage, with the most iterations that it may take.
  std::function<void(const Iteration&, int)> on_iteration = [](const Iteration&, int) {};
  /// Many times a second. Nothing is said of reading a pipe, whose size is unknown.
  std::function<void(const Transfer&)> on_progress = [](const Transfer&) {};
  /// With its number, from 1.
  std::function<void(const Trial&, int)> on_trial = [](const Trial&, int) {};
  /// Once the search has ended, and before its best trial is trained on all the data.
  std::function<void(const Tuning&)> on_tuning = [](const Tuning&) {};

  // These are called on every rank.
  /// Between any two steps of the work, however they are reported. It is the place to throw from.
  std::function<void()> on_step = [] {};
  /// True once training has work that a checkpoint would save, and false once the model is saved.
  std::function<void(bool)> on_unsaved_work = [](bool) {};
  /// Asked between iterations, while reading and during stages.
  /// If any rank says yes, the job throws Stopped, and can be resumed.
  std::function<bool()> should_stop = [] { return false; };

  /// On rank 0: each phase of training or tuning as it ends, with its seconds. A stage is one.
  std::function<void(const std::string&, double)> on_phase = [](const std::string&, double) {};
};

/// "12.3 ms" or "4.56 s".
std::string duration_text(double seconds);

}  // namespace halfstep
