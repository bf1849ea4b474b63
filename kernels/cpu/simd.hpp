#pragma once

// Portable SIMD: code is written on 8-float packets and compiled twice, for the baseline and for AVX2.

#include <cstring>

namespace halfstep::cpu {

inline constexpr int kLanes = 8;
using Packet [[gnu::vector_size(kLanes * sizeof(float))]] = float;

inline Packet load_packet(const float* from) {
  Packet packet;
  std::memcpy(&packet, from, sizeof(packet));
  return packet;
}

inline float add_lanes(const Packet& packet) {
  using Half [[gnu::vector_size(sizeof(Packet) / 2)]] = float;
  const Half half =
      Half{packet[0], packet[1], packet[2], packet[3]} + Half{packet[4], packet[5], packet[6], packet[7]};
  const Half quarter = half + Half{half[2], half[3], half[2], half[3]};
  return quarter[0] + quarter[1];
}

#ifdef __x86_64__
inline bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
#define HALFSTEP_AVX2 gnu::target("avx2,fma")
#else
inline bool has_avx2() { return false; }
#define HALFSTEP_AVX2
#endif

template <class Work>
[[HALFSTEP_AVX2, gnu::flatten]] void run_with_avx2(const Work& work) {
  work();
}

/// Runs work(), inlined whole, with the best instructions that this processor has.
template <class Work>
void vectorized(const Work& work) {
  if (has_avx2()) {
    run_with_avx2(work);
  } else {
    work();
  }
}

}  // namespace halfstep::cpu
