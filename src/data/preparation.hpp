#pragma once

#include <string>
#include <vector>

#include "halfstep/interactions.hpp"

namespace halfstep {

/// A line for each step, with what it dropped.
std::vector<std::string> describe_preparation(const Interactions& data);

}  // namespace halfstep
