#pragma once

#include "comm/communicator.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// Drops the users with more distinct items than data.preparation allows, and then the users and items with
/// too few, until none is left. Throws InputError if that is all. Every rank calls it, after deal_users().
void limit_counts(Communicator& ranks, Interactions& data);

}  // namespace halfstep
