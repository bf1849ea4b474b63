#pragma once

// Results as the JSON that the program prints. docs/command-line.md lists the keys.
// Ids and paths are bytes and JSON is Unicode, so a byte that is not UTF-8 becomes U+FFFD.

#include <string>

#include "halfstep/query.hpp"

namespace halfstep {

struct Description;
struct StageResult;
struct TrainingResult;
struct Trial;

/// The model's manifest without its checksums, and its last `loss`.
std::string format_model(const Model& model);
/// The lines of history.jsonl.
std::string format_history(const std::vector<Iteration>& history);
std::string format_evaluation(const Evaluation& result, int k);
std::string format_trial(const Trial& trial);
std::string format_result(const Description& result);
std::string format_result(const StageResult& result);
std::string format_result(const TrainingResult& result);

}  // namespace halfstep
