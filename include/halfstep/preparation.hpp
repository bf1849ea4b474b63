#pragma once

// From a log of events to interactions. docs/events.md defines each step.

#include <array>
#include <cstdint>
#include <string>

#include "halfstep/array.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

enum class DecayFrom : std::uint8_t { kLatest, kUser };
template <>
inline constexpr std::array kNames<DecayFrom> = {"latest", "user"};

/// The steps, in their order. What is empty or 0 is left out.
struct Preparation {
  /// Keeps since <= time < until. Each is an ISO date or time, or a number in the unit of the times.
  std::string since;
  std::string until;
  /// A column's name, or its number from 1. Left empty, it is found by its name.
  std::string event_column;
  /// As in "view=1,cart=3,purchase=10".
  std::string event_weights;
  /// As in "30d", with s, m, h or d; or a bare number in the unit of the times.
  std::string half_life;
  DecayFrom decay_from = DecayFrom::kLatest;
  /// These count distinct pairs of user and item.
  int max_user_entries = 0;
  int min_user_entries = 0;
  int min_item_entries = 0;

  [[nodiscard]] bool has_window() const { return !since.empty() || !until.empty(); }
  [[nodiscard]] bool needs_times() const { return has_window() || !half_life.empty(); }
  /// Whether the values become weights, which only implicit feedback has.
  [[nodiscard]] bool weighs() const { return !event_weights.empty() || !half_life.empty(); }

  bool operator==(const Preparation&) const = default;
};

/// What the steps dropped, over all ranks. A row is counted by the first step that drops it.
struct DroppedRows {
  Offset outside_window = 0;
  Offset weightless = 0;
  Offset heavy_users = 0;
  Offset rows_of_heavy_users = 0;
  Offset light_users = 0;
  Offset light_items = 0;
  Offset rows_of_light_ids = 0;
};

/// Throws InputError, naming the flag, for what no data could make right.
void validate(const Preparation& preparation);

}  // namespace halfstep
