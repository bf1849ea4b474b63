#pragma once

#include "halfstep/json.hpp"

namespace halfstep {

/// The inverse of format_history(). Throws InputError.
std::vector<Iteration> parse_history(const std::string& text);

}  // namespace halfstep
