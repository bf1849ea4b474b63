#include "data/time_units.hpp"

#include <fmt/chrono.h>

#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <numeric>
#include <optional>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "data/cells.hpp"

namespace halfstep {
namespace {

constexpr double kDay = 86400;
/// Beside dates, a smaller span more likely lacks its unit than counts seconds.
constexpr double kLeastBareSpan = 1000;

std::optional<double> midnight_of(int year, int month, int day) {
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return kDay * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

/// Of a date written as 20260131.
std::optional<double> of_compact_date(double number) {
  if (!(number >= kEarliestDate && number < 2.2e7) || number != std::floor(number)) return std::nullopt;
  const auto digits = static_cast<int>(number);
  return midnight_of(digits / 10000, digits / 100 % 100, digits % 100);
}

/// The same, followed by the hour, minute and second.
std::optional<double> of_compact_time(double number) {
  const std::optional<double> midnight = of_compact_date(std::floor(number / 1e6));
  if (!midnight) return std::nullopt;
  const auto clock = static_cast<int>(std::fmod(number, 1e6));
  const int seconds = clock / 10000 * 3600 + clock / 100 % 100 * 60 + clock % 100;
  return *midnight + seconds;
}

std::optional<double> of_iso_text(const std::string& text) {
  for (const char* format : {"%F", "%FT%R", "%FT%T", "%F %R", "%F %T"}) {
    for (const char* zone : {"", "%z"}) {
      std::tm parts{};
      const char* end = strptime(text.c_str(), (std::string(format) + zone).c_str(), &parts);
      // %F takes a year of any length, and so 01-02-03.
      if (end == nullptr || *end != '\0' || text.find('-') != 4) continue;
      const std::optional<double> midnight =
          midnight_of(parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday);
      const std::int64_t seconds = (parts.tm_hour * 60L + parts.tm_min) * 60 + parts.tm_sec - parts.tm_gmtoff;
      if (midnight) return *midnight + static_cast<double>(seconds);
    }
  }
  return std::nullopt;
}

}  // namespace

double in_seconds(double time) {
  if (is_in_seconds(time)) return time;
  if (time < 1.9e11) return of_compact_date(time).value_or(time);
  // Seconds reach this after the year 9999, which stands for "never", and milliseconds passed it in 1978.
  if (time < 2.6e11) return of_compact_time(time * 100).value_or(time);
  if (time < 1e14) return time < 1.9e13 ? time / 1e3 : of_compact_time(time).value_or(time / 1e3);
  return time / (time < 1e17 ? 1e6 : 1e9);
}

std::string time_text(double time) {
  if (time < kEarliestDate || time > 1e19) return fmt::format("{}", time);
  return fmt::format("{:%FT%T}Z", fmt::gmtime(static_cast<std::time_t>(in_seconds(time))));
}

TimeRange TimeAmount::range_of(std::span<const double> times) const {
  return std::transform_reduce(
      times.begin(), times.end(), TimeRange(),
      [](TimeRange range, const TimeRange& other) { return range += other; },
      [&](double time) { return TimeRange{alike(time), alike(time)}; });
}

void TimeAmount::check_beside(double earliest) const {
  if (!doubt.empty() && earliest >= kEarliestDate && std::isfinite(earliest)) throw Agreed<InputError>(doubt);
}

TimeAmount to_moment(const std::string& text, const char* flag) {
  // A job file gives the number as it is written, and TOML may group its digits.
  std::string digits = text;
  std::erase(digits, '_');
  if (const auto number = to_number(digits, Decimal::kPoint); number && std::isfinite(*number)) {
    const std::optional<double> date = of_compact_date(*number);
    TimeAmount moment{date.value_or(*number), date.has_value()};
    if (*number > 0 && *number < kEarliestDate)
      moment.doubt =
          fmt::format("the times are dates, so {} needs one such as 2026-01-31, not {}", flag, text);
    return moment;
  }
  if (const std::optional<double> seconds = of_iso_text(text)) return {*seconds, true};
  refuse("{} needs a date such as 2026-01-31, a time such as 2026-01-31T18:00:00Z, or a number, not {}", flag,
         shown(text));
}

TimeAmount to_span(std::string_view text, const char* flag) {
  constexpr std::array<double, 4> kSeconds{1, 60, 3600, kDay};
  const std::size_t unit = text.empty() ? std::string_view::npos : std::string_view("smhd").find(text.back());
  const bool has_unit = unit != std::string_view::npos;
  const double amount =
      to_number(text.substr(0, text.size() - (has_unit ? 1 : 0)), Decimal::kPoint).value_or(0) *
      (has_unit ? kSeconds.at(unit) : 1);
  if (!(amount > 0 && std::isfinite(amount)))
    refuse("{} needs a span above 0 such as 30d, with s, m, h or d, not {}", flag, shown(text));
  TimeAmount span{amount, has_unit};
  if (!has_unit && amount < kLeastBareSpan)
    span.doubt = fmt::format("the times are dates, so {0} {1} needs a unit, as in {1}d or {1}s", flag, text);
  return span;
}

}  // namespace halfstep
