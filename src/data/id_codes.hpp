#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

#include "base/fail.hpp"
#include "halfstep/array.hpp"

namespace halfstep {

/// Stands for an id from when it is read until its row is known. Codes depend on the timing of threads, and
/// rows do not.
using IdCode = std::uint32_t;

/// An integer id below this, the usual id, is its own code. Codes from here on are issued by tables.
inline constexpr IdCode kFirstIssuedCode = IdCode{1} << 30;

/// How many ids before its use memory is fetched: about as many misses as a core can have in flight.
inline constexpr Offset kFetchAhead = 16;

/// Issues codes to many threads, a lot at a time so that they seldom meet here.
class CodeIssuer {
 public:
  static constexpr IdCode kLot = 256;
  static_assert(kFirstIssuedCode % kLot == 0);

  /// The first of kLot new codes, a multiple of kLot.
  IdCode take_lot() {
    const std::uint64_t first = next_.fetch_add(kLot, std::memory_order_relaxed);
    if (first > std::numeric_limits<IdCode>::max())
      fail("there are more than {} ids", std::numeric_limits<Index>::max());
    return static_cast<IdCode>(first);
  }
  /// Counts the unused rest of each lot too.
  [[nodiscard]] std::size_t issued() const { return next_ - kFirstIssuedCode; }

 private:
  std::atomic<std::uint64_t> next_ = kFirstIssuedCode;
};

}  // namespace halfstep
