#pragma once

#include <algorithm>
#include <string_view>

namespace halfstep {

constexpr std::string_view kSpaces = " \t\r\n";

inline std::string_view without_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

}  // namespace halfstep
