#pragma once

#include "halfstep/context.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

/// The events of items that the model knows, and their users. Both are 0 while the events are not yet read.
struct EventCounts {
  Offset users = 0;
  Offset events = 0;
};

/// Throws InputError unless train_sequence() has room, on the host and on the device.
void check_sequence_room(Context& context, const Model& base, const SequenceOptions& options,
                         const EventCounts& counts = {});

}  // namespace halfstep
