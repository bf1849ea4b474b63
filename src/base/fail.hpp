#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "halfstep/error.hpp"

namespace halfstep {

/// For a message: in quotes, cut short, and without control characters.
inline std::string shown(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string part(text.substr(0, kLongest));
  std::ranges::replace_if(part, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, ' ');
  return fmt::format("'{}{}'", part, text.size() > kLongest ? "..." : "");
}

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw InputError(fmt::format(message, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw Error(fmt::format(message, std::forward<Arguments>(arguments)...));
}

}  // namespace halfstep
