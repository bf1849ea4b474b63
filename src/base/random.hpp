#pragma once

// Counter-based random numbers: a draw depends on its key alone, not on threads, ranks or order.

#include <cmath>
#include <cstdint>
#include <string_view>

#include "base/portable.hpp"

namespace halfstep {

/// The finaliser of SplitMix64 (Steele, Lea and Flood 2014).
HALFSTEP_SHARED std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31U);
}

/// Draw number `counter` of the stream `key`. It serves as the key of a further stream.
HALFSTEP_SHARED std::uint64_t draw(std::uint64_t key, std::uint64_t counter) {
  return scramble(scramble(key) + (counter + 1) * 0x9e3779b97f4a7c15ULL);
}

inline std::uint64_t hash_text(std::uint64_t key, std::string_view text) {
  for (const char byte : text) key = draw(key, static_cast<unsigned char>(byte));
  return key;
}

/// In [0, 1).
HALFSTEP_SHARED double to_uniform(std::uint64_t bits) { return static_cast<double>(bits >> 11U) * 0x1p-53; }

/// Standard normal, by Box and Muller's transform.
HALFSTEP_SHARED float to_normal(std::uint64_t bits) {
  const float radius = static_cast<float>((bits >> 40U) + 1) * 0x1p-24F;
  const float turn = static_cast<float>(bits & 0xffffffU) * 0x1p-24F;
  return sqrtf(-2 * logf(radius)) * cosf(6.28318531F * turn);
}

}  // namespace halfstep
