#pragma once

#include <algorithm>

#include "kernels/common/als/conjugate_gradient.hpp"
#include "kernels/cpu/simd.hpp"

namespace halfstep::cpu {

/// The Team of conjugate_gradient.hpp as one thread that holds whole vectors of `size` floats.
class ThreadTeam {
 public:
  using Packet = cpu::Packet;
  // Two spare packets keep the vectors on a stack from falling into the same cache sets.
  using Vector = Packet[kMostFactors / kLanes + 2];

  explicit ThreadTeam(int size) : size_(size), packets_(ceil_div(size, kLanes)) {}

  [[nodiscard]] int packets() const { return packets_; }
  [[nodiscard]] static bool leads() { return true; }

  template <class Step>
  void each(const Step& step) const {
    for (int i = 0; i < packets_; ++i) step(i);
  }

  template <class Term>
  [[nodiscard]] Quad<float> sum(const Term& term, float own_d = 0) const {
    Quad<Packet> total;
    each([&](int i) { total += term(i); });
    return {add_lanes(total.a), add_lanes(total.b), add_lanes(total.c), add_lanes(total.d) + own_d};
  }

  void load(const float* from, Vector& vector) const {
    vector[packets_ - 1] = Packet{};
    std::memcpy(vector, from, size_ * sizeof(float));
  }

  void store(const Vector& vector, float* to) const { std::memcpy(to, vector, size_ * sizeof(float)); }

 private:
  int size_;
  int packets_;
};

}  // namespace halfstep::cpu
