#pragma once

#include "halfstep/query.hpp"
#include "model/json_fields.hpp"

namespace halfstep::json {

/// What format_evaluation() writes.
Json json_of(const Evaluation& result, int k);

}  // namespace halfstep::json
