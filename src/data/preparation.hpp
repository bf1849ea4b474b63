#pragma once

#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "data/time_units.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// The steps of data.preparation that look at all rows together: the decay and the limits on counts. They may
/// move entries between ranks. Every rank calls it, with any part of the data.
void decay_and_limit(Communicator& ranks, Interactions& data, bool keeps_times);

/// The latest time of any rank's entries, in the unit of `span`. Throws InputError if that needs a unit.
double latest_time(Communicator& ranks, const Interactions& data, const TimeAmount& span);

/// A line for each step, with what it dropped.
std::vector<std::string> describe_preparation(const Interactions& data);

}  // namespace halfstep
