#include "tables/times.hpp"

#include <arrow/util/value_parsing.h>

#include <cmath>

#include "base/fail.hpp"
#include "data/cells.hpp"

namespace halfstep {
namespace {

std::optional<double> to_date(std::string_view cell) {
  static const std::shared_ptr<arrow::TimestampParser> kParser = arrow::TimestampParser::MakeISO8601();
  if (cell.ends_with(" UTC")) cell.remove_suffix(4);
  std::int64_t ticks = 0;
  if ((*kParser)(cell.data(), cell.size(), arrow::TimeUnit::MICRO, &ticks))
    return static_cast<double>(ticks) / 1e6;
  if ((*kParser)(cell.data(), cell.size(), arrow::TimeUnit::NANO, &ticks))
    return static_cast<double>(ticks) / 1e9;
  return std::nullopt;
}

}  // namespace

double to_time(std::string_view cell) {
  std::optional<double> time = to_number(cell);
  if (!time) time = to_date(cell);
  if (!time || !std::isfinite(*time))
    refuse(
        "the time {} is neither a number nor an ISO date such as 2024-01-31; --time-column none ignores it",
        shown(cell));
  return *time;
}

}  // namespace halfstep
