#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "halfstep/interactions.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

enum class SplitBy : std::uint8_t {
  /// A seeded draw for each pair of ids, so repeats of a pair stay together.
  kRandom,
  /// Each user's last event, if they have another. Of equal times, the later entry is the later event.
  kLast,
  /// The latest events of all. Events of equal time stay together.
  kTime
};
template <>
inline constexpr std::array kNames<SplitBy> = {"random", "last", "time"};

struct SplitOptions {
  SplitBy by = SplitBy::kRandom;
  /// For kRandom and kTime.
  double test_fraction = 0.2;
  std::uint64_t seed = 0;
  /// For kTime, in place of the fraction: the first time that is held out, as Preparation::since gives one.
  std::string at;
};

/// Both parts keep all ids, and the order of their entries.
struct Split {
  Interactions train;
  Interactions test;

  /// Of test rows whose pair is among the training rows too.
  [[nodiscard]] std::vector<std::string> warnings() const;
};

Split split(const Interactions& data, const SplitOptions& options = {});

}  // namespace halfstep
