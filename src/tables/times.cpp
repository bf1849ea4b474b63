#include "tables/times.hpp"

#include <arrow/util/value_parsing.h>

#include <charconv>
#include <cmath>

#include "base/fail.hpp"
#include "data/cells.hpp"
#include "tables/records.hpp"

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
  // Ruby and Git set the zone apart: 2026-01-31 18:00:00 +0100.
  const std::size_t space = std::min(cell.find(" +"), cell.find(" -"));
  if (space == std::string_view::npos || cell.find(':') > space || cell.rfind(' ') != space)
    return std::nullopt;
  const std::string joined = std::string(cell).erase(space, 1);
  if ((*kParser)(joined.data(), joined.size(), arrow::TimeUnit::MICRO, &ticks))
    return static_cast<double>(ticks) / 1e6;
  return std::nullopt;
}

/// From " 8:26" or ", 8:26:05 PM". What follows the hour is left for the ISO parser to judge.
std::optional<std::string> iso_time_of_day(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(", "), text.size()));
  if (text.empty()) return "";
  const bool morning = text.ends_with("AM") || text.ends_with("am");
  const bool afternoon = text.ends_with("PM") || text.ends_with("pm");
  if (morning || afternoon) text = trimmed(text.substr(0, text.size() - 2));
  int hour = -1;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), hour).ptr - text.data());
  if (hour < 0 || ((morning || afternoon) && hour > 12)) return std::nullopt;
  if (morning || afternoon) hour = hour % 12 + (afternoon ? 12 : 0);
  return fmt::format(" {:02}{}", hour, text);
}

bool needs_order(const LocalDate& date) {
  return !date.year_first && (date.short_year || date.numbers[0] != date.numbers[1]);
}

std::optional<double> to_date(const LocalDate& date, std::optional<DateOrder> order) {
  auto [day, month, year] = date.numbers;
  if (date.year_first) {
    std::swap(day, year);
  } else if (order == DateOrder::kMonthFirst) {
    std::swap(day, month);
  }
  // As POSIX has it.
  if (date.short_year) year += year < 69 ? 2000 : 1900;
  const std::optional<std::string> time = iso_time_of_day(date.rest);
  return time ? to_date(fmt::format("{:04}-{:02}-{:02}{}", year, month, day, *time)) : std::nullopt;
}

}  // namespace

double to_time(std::string_view cell, std::optional<DateOrder> order) {
  std::optional<double> time = to_number(cell);
  if (!time) time = to_date(cell);
  if (const std::optional<LocalDate> date = time ? std::nullopt : to_local_date(cell)) {
    if (!order && needs_order(*date)) refuse_doubtful_date(cell);
    time = to_date(*date, order);
    if (!time && order) {
      refuse("the time {} is not a {} date; --date-order sets the order", shown(cell),
             kNames<DateOrder>.at(static_cast<std::size_t>(*order)));
    }
  }
  if (!time || !std::isfinite(*time))
    refuse(
        "the time {} is neither a number nor an ISO date such as 2024-01-31; --time-column none ignores it",
        shown(cell));
  return *time;
}

DateEvidence::DateEvidence(std::span<const std::string> cells) {
  bool day_first = false;
  bool month_first = false;
  for (const std::string& cell : cells) {
    const std::optional<LocalDate> date = to_local_date(cell);
    if (!date || !needs_order(*date)) continue;
    if (in_doubt.empty()) in_doubt = cell;
    // 21-04-27 may also start with its year.
    day_first |= date->numbers[0] > 12 && date->numbers[1] <= 12 && !date->short_year;
    month_first |= date->numbers[1] > 12 && date->numbers[0] <= 12;
  }
  if (day_first == month_first) return;
  order = day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  in_doubt.clear();
}

void refuse_doubtful_date(std::string_view cell) {
  refuse(
      "the first rows do not settle the order of dates such as {}; pass --date-order day-first or "
      "month-first",
      shown(cell));
}

}  // namespace halfstep
