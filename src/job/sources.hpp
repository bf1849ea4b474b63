#pragma once

// Getting the rows of a Source. Rows in memory are moved out of it.

#include "halfstep/observer.hpp"
#include "halfstep/source.hpp"

namespace halfstep {

/// Its options, set to tell `voice` of the reading. Throws InputError unless it is a source of files.
ReadOptions reading_of(Source& source, const JobObserver& voice);

/// Every rank calls it, and the shares hold every row once.
Interactions take_share(Context& context, Source& source, const JobObserver& voice);
/// All rows of files, or those that this rank has in memory. It does not communicate.
Interactions take_whole(Source& source, const JobObserver& voice);
/// Reads those of its files.
Catalogues take_catalogues(const Source& source);
/// Both. With a catalogue, the source may have no rows.
Interactions take_with_features(Source& source, const JobObserver& voice);

/// Of the ranks' shares, each rank gets a run of the users, with about equally many entries and no times.
Interactions run_of_users(Communicator& ranks, Interactions share);
/// Rank 0 gets all the shares, one after another, and the others get no rows.
Interactions gathered_on_first(Communicator& ranks, Interactions share);

}  // namespace halfstep
