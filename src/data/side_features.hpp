#pragma once

#include "data/features.hpp"
#include "data/ratings.hpp"
#include "device/matrix.hpp"
#include "halfstep/train.hpp"

namespace halfstep {

/// One side's features for training. Every rank has those of all rows.
struct SideFeatures {
  /// Gives the ratings an empty row for each of the catalogue's ids that they lack, and defines the features.
  /// Every rank calls it, and all throw InputError if the catalogue is of no use or differs between them.
  static SideFeatures add_to(Communicator& ranks, Ratings& ratings, Axis axis, const Catalogues& catalogues,
                             const TrainObserver& observer);

  Features definition;
  /// F of the rows that have entries, in the order of their positions, and those rows' lengths.
  HostSparse<float> warm;
  Array<Offset> lengths;
  /// The rows that have none, in their order, and their F.
  Array<Index> cold_rows;
  HostSparse<float> cold;
};

}  // namespace halfstep
