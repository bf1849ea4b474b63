#pragma once

#include <string>
#include <string_view>

#include "base/fail.hpp"

namespace halfstep {

/// As a table of floats writes a whole number.
inline std::string as_float_id(std::string_view id) { return std::string(id) + ".0"; }

/// `what` is "user" or "item". `has_as_float` says that the model has as_float_id(id).
inline std::string unknown_id_text(std::string_view id, const char* what, bool has_as_float,
                                   const char* holder = "model") {
  return fmt::format("the {} has no {} {}{}", holder, what, shown(id),
                     has_as_float ? fmt::format("; did you mean {}?", shown(as_float_id(id))) : "");
}

}  // namespace halfstep
