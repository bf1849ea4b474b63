#pragma once

#include <span>

#include "halfstep/interactions.hpp"
#include "halfstep/query.hpp"

namespace halfstep {

/// Each user's items in order of time, and of the entries where times are equal.
struct Events {
  /// Throws InputError without times, unless `file_order`.
  Events(const Interactions& data, bool file_order);

  /// Where a user has got to: the events before `end`, of which there are `count`.
  struct Moment {
    Offset end;
    Offset count;
  };

  /// Fills `window` with the latest items at that moment, newest first, and then with -1.
  void recall(const Moment& moment, std::span<Index> window) const {
    for (Offset age = 0; age < std::ssize(window); ++age)
      window[age] = age < moment.count ? items[moment.end - 1 - age] : -1;
  }

  /// User u has items[offsets[u] .. offsets[u + 1]).
  Array<Offset> offsets;
  Array<Index> items;
};

/// The batch of run_network().
inline constexpr int kUsersAtOnce = 1 << 13;

/// The users of `known`, whose items are the model's,
/// with the factors that its network gives after their last events.
NewUsers run_network(Context& context, const Model& model, const Interactions& known, bool file_order);

}  // namespace halfstep
