#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "halfstep/tables.hpp"

namespace halfstep {

/// A number as it is, or a date in seconds since 1970. Throws InputError if it is neither, or if it is one
/// such as 01/02/2024 and there is no order.
double to_time(std::string_view cell, std::optional<DateOrder> order = {});

/// What some cells of a column say of the order of its dates.
struct DateEvidence {
  explicit DateEvidence(std::span<const std::string> cells);

  /// If some dates allow only one, and none only the other.
  std::optional<DateOrder> order;
  /// Otherwise a date that needs one, if there is any.
  std::string in_doubt;
};

/// Names the flag that settles it.
[[noreturn]] void refuse_doubtful_date(std::string_view cell);

}  // namespace halfstep
