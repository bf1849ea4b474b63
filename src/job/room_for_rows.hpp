#pragma once

#include "halfstep/array.hpp"
#include "halfstep/context.hpp"

namespace halfstep {

/// Throws InputError if this rank's host cannot hold its share of a training job's `rows` until their
/// repeated pairs are merged, however few entries that would leave. It involves no other rank.
void check_room_for_rows(Context& context, Offset rows, TrainOptions options);

}  // namespace halfstep
