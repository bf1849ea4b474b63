#pragma once

#include <string_view>

namespace halfstep {

/// A number as it is, or an ISO 8601 date in seconds since 1970. Throws InputError if it is neither.
double to_time(std::string_view cell);

}  // namespace halfstep
