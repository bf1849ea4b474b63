#include "data/cells.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/fail.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {
namespace {

bool starts_with_iso_date(std::string_view cell) {
  constexpr std::string_view kShape = "0000-00-00";
  return std::ranges::equal(cell.substr(0, kShape.size()), kShape, {},
                            [](char byte) { return byte >= '0' && byte <= '9' ? '0' : byte; });
}

}  // namespace

std::optional<double> to_number(std::string_view cell, Decimal decimal) {
  if (decimal == Decimal::kComma && cell.find('.') != std::string_view::npos) return std::nullopt;
  std::string with_point;
  if (decimal != Decimal::kPoint && cell.find(',') != std::string_view::npos) {
    std::ranges::replace_copy(cell, std::back_inserter(with_point), ',', '.');
    cell = with_point;
  }
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
  if (end != cell.data() + cell.size() || error == std::errc::invalid_argument) return std::nullopt;
  return error == std::errc() ? number : std::strtod(std::string(cell).c_str(), nullptr);
}

bool is_blank(std::string_view cell) {
  constexpr std::array<std::string_view, 7> kBlanks{"", "NA", "N/A", "NaN", "nan", "null", "NULL"};
  return std::ranges::find(kBlanks, cell) != kBlanks.end();
}

std::optional<bool> to_truth(std::string_view cell) {
  if (cell == "True" || cell == "TRUE" || cell == "true") return true;
  if (cell == "False" || cell == "FALSE" || cell == "false") return false;
  return std::nullopt;
}

bool may_mark_thousands(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t point = cell.find('.');
  return point >= 1 && point <= 3 && cell.size() == point + 4 && cell[0] != '0' &&
         cell.find_first_not_of("0123456789.") == std::string_view::npos;
}

float to_value(std::string_view cell, Decimal decimal) {
  if (cell.size() == 1 && cell[0] >= '0' && cell[0] <= '9') return static_cast<float>(cell[0] - '0');
  if (decimal == Decimal::kEither && may_mark_thousands(cell)) {
    refuse("the point in {} may mark thousands; if so remove the marks, and if not pass --decimal-point",
           shown(cell));
  }
  const std::optional<double> number = to_number(cell, decimal);
  if (!number) {
    if (cell.empty()) refuse("the value is missing");
    if (!to_number(cell)) refuse("the value {} is not a number", shown(cell));
    if (decimal == Decimal::kComma)
      refuse("the value {} has a point, where other values have a decimal comma", shown(cell));
    refuse("the value {} has a comma; if that is a decimal comma, pass --decimal-comma", shown(cell));
  }
  if (const char* fault = value_fault(*number)) refuse("the value {} {}", shown(cell), fault);
  return static_cast<float>(*number);
}

std::optional<LocalDate> to_local_date(std::string_view cell) {
  LocalDate date;
  std::array<std::size_t, 3> digits{};
  char mark = 0;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    digits[i] = std::min(cell.find_first_not_of("0123456789"), cell.size());
    if (digits[i] == 0 || digits[i] > 4) return std::nullopt;
    const std::string_view number = cell.substr(0, digits[i]);
    std::from_chars(number.data(), number.data() + number.size(), date.numbers[i]);
    cell.remove_prefix(digits[i]);
    if (i == 2) break;
    if (i == 0 && cell.find_first_of("/-.") == 0) mark = cell[0];
    if (mark == 0 || !cell.starts_with(mark)) return std::nullopt;
    cell.remove_prefix(1);
  }
  date.year_first = digits[0] == 4;
  date.short_year = !date.year_first && digits[2] == 2;
  date.rest = cell;
  const bool fits = date.year_first ? digits[2] <= 2 : digits[0] <= 2 && digits[2] % 2 == 0;
  if (!fits || digits[1] > 2 || !(cell.empty() || cell[0] == ' ' || cell[0] == ',')) return std::nullopt;
  return date;
}

bool looks_like_time(std::string_view cell) {
  const std::optional<double> number = to_number(cell);
  // From the first date written as 19000101 to epoch nanoseconds.
  return number ? *number >= 1.9e7 && *number < 1e19 : starts_with_iso_date(cell) || to_local_date(cell);
}

}  // namespace halfstep
