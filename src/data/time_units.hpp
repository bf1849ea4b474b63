#pragma once

// Times are kept as their files have them, and dates as seconds since 1970. Here they meet dates and spans.

#include <algorithm>
#include <limits>
#include <span>
#include <string>
#include <string_view>

namespace halfstep {

/// No smaller number is taken for a date or for a time since 1970.
inline constexpr double kEarliestDate = 1.9e7;

/// Whether its size says that it counts seconds since 1970.
inline bool is_in_seconds(double time) { return time >= 2.2e7 && time < 1.9e11; }
/// In seconds since 1970. Its size tells whether a time counts seconds, milli-, micro- or nanoseconds, or is
/// a date written as 20260131, 202601312359 or 20260131235959.
double in_seconds(double time);
/// An ISO time, or the number itself if it is too small to be one.
std::string time_text(double time);

/// Sums to the range that covers both.
struct TimeRange {
  double earliest = std::numeric_limits<double>::infinity();
  double latest = -std::numeric_limits<double>::infinity();

  TimeRange& operator+=(const TimeRange& other) {
    earliest = std::min(earliest, other.earliest);
    latest = std::max(latest, other.latest);
    return *this;
  }
};

/// A moment or a span as an option gives it.
struct TimeAmount {
  double amount = 0;
  /// Otherwise it is in the unit of the data's times, whatever that is.
  bool is_seconds = false;
  /// Of a bare number too small to be meant beside dates, such as 30 for 30d: what to say of it.
  std::string doubt;

  /// A time of the data, in this one's unit.
  [[nodiscard]] double alike(double time) const {
    return is_seconds && !is_in_seconds(time) ? in_seconds(time) : time;
  }
  /// Of times of the data, in this one's unit.
  [[nodiscard]] TimeRange range_of(std::span<const double> times) const;
  /// Throws InputError if the data's times, of which all ranks give the earliest, settle the doubt.
  void check_beside(double earliest) const;
};

/// Of an ISO date or time, which is in UTC unless it names a zone, or of a number. Throws InputError.
TimeAmount to_moment(const std::string& text, const char* flag);
/// Of a positive number, perhaps followed by s, m, h or d. Throws InputError.
TimeAmount to_span(std::string_view text, const char* flag);

}  // namespace halfstep
