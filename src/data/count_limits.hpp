#pragma once

#include "comm/communicator.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// Drops the users with more distinct items than data.preparation allows, and then the users and items with
/// too few, until none is left. Throws InputError if that is all. Every rank calls it, with any part of the
/// data. If there is a limit, it deals the users out, unless they are `dealt` already.
void limit_counts(Communicator& ranks, Interactions& data, bool dealt = false);

}  // namespace halfstep
