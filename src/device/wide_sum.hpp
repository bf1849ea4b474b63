#pragma once

#include <cstdint>

#include "base/portable.hpp"
#include "halfstep/array.hpp"

namespace halfstep {

/// A whole number beyond int64, as high * 2^kLowBits + low. Its parts add up on their own.
struct WideSum {
  static constexpr int kLowBits = 24;

  std::int64_t high;
  std::int64_t low;

  static HALFSTEP_SHARED WideSum of(std::int64_t number) {
    return {number >> kLowBits, number & ((1 << kLowBits) - 1)};
  }
  WideSum& operator+=(const WideSum& other) { return *this = {high + other.high, low + other.low}; }
  /// The same however the number is divided between the parts.
  [[nodiscard]] HALFSTEP_SHARED double value() const {
    const WideSum carried = of(low);
    return static_cast<double>(high + carried.high) * (1 << kLowBits) + static_cast<double>(carried.low);
  }
};

/// Where element (i, j) of a lower triangle lies.
HALFSTEP_SHARED Offset triangle_index(Offset i, Offset j) { return i * (i + 1) / 2 + j; }

}  // namespace halfstep
