#pragma once

// Ratings times s are fitted by biases times s and factors times sqrt(s). The squared errors and the biases'
// penalty then grow by s^2 and the factors' by s alone, so only the factors' ridge must grow with the unit.

#include "data/ratings.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

/// Whether the job leaves both the regularization and the rating scale to the data.
inline bool follows_ratings(const TrainOptions& given) {
  return !given.regularization && !given.rating_scale;
}

/// Takes what resolve_feedback() made of `given`, and fills in the rating scale and the default that follows
/// from it. A scale of 1 is left empty. Every rank calls it, and comes to the same.
TrainOptions resolve_scale(Communicator& ranks, const Ratings& ratings, const TrainOptions& given,
                           TrainOptions resolved);

}  // namespace halfstep
