#pragma once

// A set of ids that is spread over the ranks in runs: each of a rank's ids precedes all of the next rank's.
// Every rank makes every call.

#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "data/id_union.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// Cuts this rank's `ids`, whichever they are, at the same ids as the other ranks cut theirs, into parts that
/// weigh about the same over all ranks. A sample decides. `entries` add to the weight of their users.
/// An id weighs once for each rank that has it, since so many copies of it will be received.
std::vector<Index> balanced_cuts(Communicator& ranks, const Ids& ids, std::span<const Entry> entries = {});
/// Cuts `ids` where the ranks' runs start, so that an id which is in rank r's `run` falls in part r.
std::vector<Index> cuts_like(Communicator& ranks, const Ids& ids, const Ids& run);

/// Sends ids [cuts[r], cuts[r + 1]) to rank r, and unites those that arrive. Each sender is a set.
/// On one rank the result has no rows, since they stay as they are.
IdUnion send_ids(Communicator& ranks, Ids ids, std::span<const Index> cuts);
/// All the runs, on every rank.
Ids join_runs(Communicator& ranks, Ids run);

}  // namespace halfstep
