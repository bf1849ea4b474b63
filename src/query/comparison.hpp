#pragma once

#include <vector>

#include "comm/communicator.hpp"
#include "halfstep/query.hpp"

namespace halfstep {

/// With `options.against`, for each k. Every rank calls it, as for an Evaluator: a user of its `test` whom
/// either model knows is in this rank's share of that model.
std::vector<Comparison> compare_models(Context& context, Communicator& ranks, const Model& model,
                                       Interactions test, const EvaluationOptions& options);

}  // namespace halfstep
