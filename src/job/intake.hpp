#pragma once

// What training makes of some interactions, and what it has to say of them. Every rank makes every call.

#include <functional>
#include <string>
#include <vector>

#include "data/ratings.hpp"

namespace halfstep {

/// Of the values as they were read, over all ranks.
struct ValueSummary {
  float least = kLargestValue;
  float most = -kLargestValue;
  Offset fractions = 0;

  ValueSummary& operator+=(const ValueSummary& other);
};

ValueSummary summarise_values(Communicator& ranks, const Interactions& data);

struct Intake {
  /// As far as resolve_feedback() takes them.
  TrainOptions options;
  Ratings ratings;
  /// Of all ranks.
  Index users = 0;
  Offset rows = 0;
  /// Why the feedback is what it is, and what the data came to.
  std::vector<std::string> notes;
  /// Of shapes that can hardly be meant.
  std::vector<std::string> warnings;
};

/// Chooses the feedback and merges the data, once check_room(rows, options) has let it.
Intake take_in(Context& context, Interactions data, const TrainOptions& given,
               const std::function<void(Offset, const TrainOptions&)>& check_room);

}  // namespace halfstep
