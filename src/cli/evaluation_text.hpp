#pragma once

#include <string>

#include "halfstep/query_jobs.hpp"

namespace halfstep::cli {

/// What `evaluate` prints without --json.
std::string evaluation_text(const Evaluation& result, const EvaluationJob& job);

}  // namespace halfstep::cli
