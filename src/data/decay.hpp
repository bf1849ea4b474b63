#pragma once

#include <atomic>
#include <mutex>
#include <span>

#include "comm/communicator.hpp"
#include "data/time_units.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// Halves values for each half-life of their age. Age from the latest event of all is applied a batch at a
/// time, so that the times need not be gathered beside the entries. Its calls come in the order below.
class Decay {
 public:
  /// Of a preparation that has a half-life.
  explicit Decay(const Preparation& preparation);

  /// Then apply() does nothing, and conclude() needs the entries' times.
  [[nodiscard]] bool is_by_user() const { return by_user_; }

  /// Several threads may call it at once.
  void observe(std::span<const double> times);
  /// Every rank calls it.
  void agree(Communicator& ranks);
  /// Several threads may call it at once.
  void apply(Entry* entries, std::span<const double> times);
  /// If it is by user, it deals the users out and applies it. It warns if little is left of most values, and
  /// throws InputError if the half-life lacks a unit. Every rank calls it.
  void conclude(Communicator& ranks, Interactions& data);

 private:
  /// `latest_of(entry)` is where its age counts from.
  template <class LatestOf>
  void fade(Entry* entries, std::span<const double> times, const LatestOf& latest_of);

  TimeAmount half_life_;
  bool by_user_;
  std::mutex lock_;
  /// In the half-life's unit.
  TimeRange times_;
  std::atomic<Offset> faded_ = 0;
};

}  // namespace halfstep
