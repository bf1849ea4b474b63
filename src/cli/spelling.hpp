#pragma once

#include <optional>
#include <span>
#include <string>

namespace halfstep::cli {

/// The end of a message, as in "; did you mean --factors?", if a known word is close enough to be meant.
std::optional<std::string> suggestion(std::string_view word, std::span<const std::string> known);

}  // namespace halfstep::cli
