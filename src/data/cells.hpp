#pragma once

// What the text of one cell means.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace halfstep {

/// Which marks a number's fraction may follow.
enum class Decimal : std::uint8_t { kPoint, kComma, kEither };

std::optional<double> to_number(std::string_view cell, Decimal decimal = Decimal::kEither);

/// Whether the point may be a thousands mark, as in 1.200 but not in 0.125 or 1.25.
bool may_mark_thousands(std::string_view cell);

/// Throws InputError, quoting the cell, unless it is a usable value.
float to_value(std::string_view cell, Decimal decimal);

/// An ISO date, or a number that is more likely a date or an epoch time than a rating or a count.
bool looks_like_time(std::string_view cell);

}  // namespace halfstep
