#pragma once

// What the text of one cell means.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace halfstep {

/// Which marks a number's fraction may follow.
enum class Decimal : std::uint8_t { kPoint, kComma, kEither };

std::optional<double> to_number(std::string_view cell, Decimal decimal = Decimal::kEither);

/// An empty cell, or one of the usual words for that.
bool is_blank(std::string_view cell);

/// As pandas, R and JSON write it.
std::optional<bool> to_truth(std::string_view cell);

/// Whether the point may be a thousands mark, as in 1.200 but not in 0.125 or 1.25.
bool may_mark_thousands(std::string_view cell);

/// Throws InputError, quoting the cell, unless it is a usable value.
float to_value(std::string_view cell, Decimal decimal);

/// A date that is not ISO's, such as 27/04/2021, 4-27-21 or 2021.4.27.
struct LocalDate {
  /// As they are written.
  std::array<int, 3> numbers{};
  bool year_first = false;
  bool short_year = false;
  /// What follows it, which is the time of day if anything.
  std::string_view rest;
};
std::optional<LocalDate> to_local_date(std::string_view cell);

/// A date, or a number that is more likely a date or an epoch time than a rating or a count.
bool looks_like_time(std::string_view cell);

}  // namespace halfstep
