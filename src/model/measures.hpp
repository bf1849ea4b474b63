#pragma once

// Metrics as JSON objects, and iterations as the lines of history.jsonl.

#include <string>

#include "halfstep/query.hpp"

namespace halfstep {

std::string format_metrics(const Metrics& metrics);
std::string format_evaluation(const Evaluation& result, int k);

std::string format_history(const std::vector<Iteration>& history);
std::vector<Iteration> parse_history(const std::string& text);

}  // namespace halfstep
