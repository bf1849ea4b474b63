#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/portable.hpp"

namespace halfstep {

/// A sum of floats or of doubles that rounds nothing until it is read, so that neither the order of its terms
/// nor their division among threads and ranks can change it (Kulisch's long accumulator).
///
/// It is one fixed-point number as wide as the whole range of T, in limbs of 24 bits. Each limb is an int64,
/// whose other bits put off the carries for 2^39 terms. Terms must be finite.
template <class T>
class ExactSum {
 public:
  HALFSTEP_SHARED ExactSum& operator+=(T term) {
    Bits bits = 0;
    memcpy(&bits, &term, sizeof(bits));
    const auto exponent = static_cast<int>(bits >> kFractionBits) % kExponents;
    const std::int64_t sign = term < 0 ? -1 : 1;
    const std::uint64_t significand = bits % kLeadingOne + (exponent > 0 ? kLeadingOne : 0);
    // Subnormal numbers have the scale of the least normal ones.
    const int lowest_bit = exponent > 0 ? exponent - 1 : 0;
    std::int64_t* limbs = limbs_ + lowest_bit / kLimbBits;
    const int shift = lowest_bit % kLimbBits;
    limbs[0] += sign * static_cast<std::int64_t>((significand << shift) % kLimbRange);
    std::uint64_t rest = significand >> (kLimbBits - shift);
    for (int i = 1; i < kLimbsATerm; ++i, rest /= kLimbRange)
      limbs[i] += sign * static_cast<std::int64_t>(rest % kLimbRange);
    return *this;
  }

  HALFSTEP_SHARED ExactSum& operator+=(const ExactSum& other) {
    for (int i = 0; i < kLimbs; ++i) limbs_[i] += other.limbs_[i];
    return *this;
  }

  /// Within a unit in the last place.
  [[nodiscard]] double value() const {
    // Carries leave each limb between minus and plus half its range, so no limb can cancel a higher one.
    double total = 0;
    std::int64_t carry = 0;
    for (int i = 0; i < kLimbs || carry != 0; ++i) {
      const std::int64_t limb = (i < kLimbs ? limbs_[i] : 0) + carry;
      carry = (limb + (1 << (kLimbBits - 1))) >> kLimbBits;
      total += std::ldexp(static_cast<double>(limb - (carry << kLimbBits)), i * kLimbBits + kLeastExponent);
    }
    return total;
  }

 private:
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

  static constexpr int kFractionBits = Limits::digits - 1;
  static constexpr Bits kLeadingOne = Bits{1} << kFractionBits;
  static constexpr int kExponents = 2 * Limits::max_exponent;
  /// Of the least subnormal number, which is the unit of the first limb.
  static constexpr int kLeastExponent = Limits::min_exponent - Limits::digits;

  static constexpr int kLimbBits = 24;
  static constexpr std::uint64_t kLimbRange = 1 << kLimbBits;
  static constexpr int kLimbsATerm = 1 + ceil_div(kFractionBits, kLimbBits);
  static constexpr int kLimbs = kExponents / kLimbBits + kLimbsATerm;

  std::int64_t limbs_[kLimbs] = {};
};

}  // namespace halfstep
