#pragma once

#include "comm/communicator.hpp"
#include "halfstep/query.hpp"

namespace halfstep {

/// evaluate(), where a rank has a share of each model and the test rows of those users. Every rank calls it
/// and gets the same, except that `per_user` is of its own users.
Evaluation evaluate_shares(Context& context, Communicator& ranks, const Model& share,
                           const Interactions& test, const EvaluationOptions& options);

}  // namespace halfstep
