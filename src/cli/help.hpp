#pragma once

// The tables in words. Their options must still have their defaults.

#include "cli/command.hpp"

namespace halfstep::cli {

enum class Detail : std::uint8_t { kUsual, kAll };

std::string help_of(const Commands& commands);
std::string help_of(const Command& command, Detail detail);
/// docs/options.md.
std::string reference_of(const Commands& commands);

}  // namespace halfstep::cli
