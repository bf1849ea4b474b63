#pragma once

// A set of ids that is spread over the ranks in runs: each of a rank's ids precedes all of the next rank's.
// Every rank makes every call.

#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// Cuts this rank's `ids`, whichever they are, at the same ids as the other ranks cut theirs, into parts that
/// weigh about the same over all ranks. A sample decides. `entries` add to the weight of their users.
/// An id weighs once for each rank that has it, since so many copies of it will be received.
std::vector<Index> balanced_cuts(Communicator& ranks, const Ids& ids, std::span<const Entry> entries = {});
/// Cuts `ids` where the ranks' runs start, so that an id which is in rank r's `run` falls in part r.
std::vector<Index> cuts_like(Communicator& ranks, const Ids& ids, const Ids& run);

/// Sends ids [cuts[r], cuts[r + 1]) to rank r. Returns those that come from each rank.
std::vector<Ids> send_ids(Communicator& ranks, Ids ids, std::span<const Index> cuts);
/// Every id of one or more sets. It does not communicate.
Ids union_of(std::span<const Ids> sets);
/// All the runs, on every rank.
Ids join_runs(Communicator& ranks, Ids run);

}  // namespace halfstep
