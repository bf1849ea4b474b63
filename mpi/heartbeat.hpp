#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace halfstep {

/// Tells a rank that is busy from one that is dead or frozen. A thread of each rank sends rank 0 a beat, and
/// the next once rank 0's thread has answered with what it knows of all.
///
/// Those threads call MPI beside the others, so every rank needs MPI_THREAD_MULTIPLE.
class Heartbeat {
 public:
  /// It takes over `comm`, which is for it alone. `names` has each rank's rank_and_host().
  Heartbeat(MPI_Comm comm, std::vector<std::string> names);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();

  /// Says that this rank starts to wait for the others, or has ceased to.
  void set_waiting(bool waiting) { wait_ = waiting ? ++waits_ : 0; }
  /// Why there is no point in waiting on: for `seconds`, a rank has been silent, or no rank has done anything
  /// but wait.
  [[nodiscard]] std::optional<std::string> fault(double seconds) const;

  /// Ends it in order, once all ranks have called this. False if a rank fell silent instead.
  bool close();
  /// How long close() bears with a silent rank.
  void set_patience(double seconds) { patience_ = seconds; }
  /// Ends it at once, with its messages unfinished. Once this returns, it does not enter MPI again.
  void stop();

 private:
  struct Beat {
    /// Seconds in the present wait; 0 for a rank that is busy.
    double waited = 0;
    bool closing = false;
  };
  /// Of all ranks.
  struct News {
    double least_waited = 0;
    double longest_silence = 0;
    int most_silent = 0;
    /// All are closing, so no beat follows.
    bool last = false;
  };
  /// Between rank 0 and one other. A message is left alone until both requests have finished.
  struct Link {
    Beat beat;
    News news;
    std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    /// The last beat that arrived.
    Beat heard;
    double silence = 0;

    bool finished();
  };

  void run();
  void listen_to(int peer);
  // One turn of rank 0, and of another. They return what is now known, and `last` once it is over.
  News answer(const Beat& own, double passed);
  News report(const Beat& own, double passed, News known);

  MPI_Comm comm_;
  std::vector<std::string> names_;
  int rank_ = 0;
  /// Rank 0 has one for each other rank, and those have one each.
  std::vector<Link> links_;
  int finalize_key_ = MPI_KEYVAL_INVALID;
  double patience_ = 0;

  std::uint64_t waits_ = 0;
  /// The number of the present wait, or 0.
  std::atomic<std::uint64_t> wait_ = 0;

  /// Guards the three below it, and is never held within MPI.
  mutable std::mutex lock_;
  News news_;
  bool closing_ = false;
  bool stopping_ = false;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace halfstep
