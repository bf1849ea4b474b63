#pragma once

// Minimises constant - 2 b'x + x'Ax over x >= 0, by x_j = max(0, x_j + r_j / A_jj) for each j in turn, where
// r = b - Ax. It is written once for both back ends.
//
// A Team is one CPU thread or one warp. Component i of a vector is slot i / kLanes of lane i % kLanes, and no
// other lane touches it. The Team provides
//   Number, kLanes, lane()
//   vector(n)              the n-th of kDescentVectors Vectors, each indexed by the slot
//   each_slot(count, f)    calls f(slot) for at least so many slots
//   from(lane, value)      that lane's value, to every lane
//   sum(value)             over the lanes, to every lane
// One whose vectors always have so many slots says so in kSlots. That much of each column must then be
// readable.

#include <cmath>

#include "device/row_problem.hpp"

namespace halfstep {

inline constexpr int kDescentVectors = 5;

/// A bias is one more unknown, after the factors, and has no bound.
template <class T>
struct DescentSystem {
  /// All of A, with its columns `pitch` apart.
  const T* a;
  int pitch;
  const T* b;
  T constant;

  [[nodiscard]] HALFSTEP_SHARED const T* column(int j) const { return a + Offset{j} * pitch; }
};

template <class Team>
class CoordinateDescent {
 public:
  using T = Team::Number;

  HALFSTEP_SHARED CoordinateDescent(const Team& team, const DescentSystem<T>& system,
                                    const RowProblem& problem)
      : problem_(problem),
        s_(system),
        size_(problem.solved.factors),
        sums_(problem.biased() ? system.column(size_) : nullptr),
        b_(team.vector(0)),
        shares_(team.vector(1)),
        inverses_(team.vector(2)),
        x_(team.vector(3)),
        r_(team.vector(4)) {}

  /// Reads the row's start from the problem, and writes its solution and its result there.
  HALFSTEP_SHARED void solve(Index row) {
    // The bias is eliminated as in bias.hpp, which leaves A - q s s' and b - q T s.
    const T q = sums_ != nullptr && sums_[size_] > 0 ? 1 / sums_[size_] : 0;
    const T target_sum = sums_ != nullptr ? s_.b[size_] : 0;
    const T size_of_b =
        start(q, target_sum, problem_.sweeps < kSweepsToConverge ? problem_.solved[row] : nullptr);
    const T enough = static_cast<T>(problem_.cg.tolerance * problem_.cg.tolerance) * size_of_b;
    bool settled = size_of_b == 0;
    for (int done = 0; done < problem_.sweeps && !settled; ++done) settled = !(sweep() > enough);

    const T loss = s_.constant - q * target_sum * target_sum -
                   total([&](int slot, int /*i*/) { return x_[slot] * (b_[slot] + r_[slot]); });
    const T bias = q * target_sum - total([&](int slot, int /*i*/) { return shares_[slot] * x_[slot]; });
    each([&](int slot, int i) { problem_.solved[row][i] = static_cast<float>(x_[slot]); });
    for (int i = size_ + Team::lane(); i < problem_.solved.stride; i += Team::kLanes)
      problem_.solved[row][i] = 0;
    if (Team::lane() > 0) return;
    if (sums_ != nullptr) problem_.solved_bias[row] = static_cast<float>(bias);
    const RowStatus status = settled ? RowStatus::kSolved : RowStatus::kCapped;
    problem_.results[row] = {static_cast<float>(loss),
                             std::isfinite(size_of_b) ? status : RowStatus::kFailed};
  }

 private:
  [[nodiscard]] HALFSTEP_SHARED bool has(int slot) const {
    return slot * Team::kLanes + Team::lane() < size_;
  }

  /// Calls step(slot, i) for this lane's components.
  template <class Step>
  HALFSTEP_SHARED void each(const Step& step) const {
    Team::each_slot(ceil_div(size_, Team::kLanes), [&](int slot) {
      if (has(slot)) step(slot, slot * Team::kLanes + Team::lane());
    });
  }

  template <class Term>
  [[nodiscard]] HALFSTEP_SHARED T total(const Term& term) const {
    T own = 0;
    each([&](int slot, int i) { own += term(slot, i); });
    return Team::sum(own);
  }

  /// For each j in turn, takes step_of(slot, owns) times column j off r. The step of j's owner counts.
  template <class StepOf>
  HALFSTEP_SHARED void take_steps(const StepOf& step_of) {
    // With no branch between them, a warp loads the columns of several steps together.
    const auto has_room = [&](int slot) { return requires { Team::kSlots; } || has(slot); };
    const int slots = ceil_div(size_, Team::kLanes);
    Team::each_slot(slots, [&](int slot) {
      const int left = size_ - slot * Team::kLanes;
      const int lanes = left < Team::kLanes ? left : Team::kLanes;
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
      for (int lane = 0; lane < lanes; ++lane) {
        const int j = slot * Team::kLanes + lane;
        const T* column = s_.column(j) + Team::lane();
        const T sum = sums_ != nullptr ? sums_[j] : 0;
        const T step = Team::from(lane, has_room(slot) ? step_of(slot, lane == Team::lane()) : 0);
        // A warp would wait longer for the branch than for the column.
        if (Team::kLanes == 1 && step == 0) continue;
        Team::each_slot(slots, [&](int own) {
          if (has_room(own)) r_[own] -= step * (column[Offset{own} * Team::kLanes] - shares_[own] * sum);
        });
      }
    });
  }

  /// Returns the sum of b_j^2 / A_jj, which is not finite if the system has overflowed.
  HALFSTEP_SHARED T start(T q, T target_sum, const float* given) {
    const T size_of_b = total([&](int slot, int i) {
      const T sum = sums_ != nullptr ? sums_[i] : 0;
      shares_[slot] = q * sum;
      r_[slot] = b_[slot] = s_.b[i] - shares_[slot] * target_sum;
      const T diagonal = s_.column(i)[i] - shares_[slot] * sum;
      inverses_[slot] = diagonal > 0 ? 1 / diagonal : 0;
      return std::isfinite(diagonal) ? b_[slot] * inverses_[slot] * b_[slot] : diagonal;
    });
    each([&](int slot, int i) { x_[slot] = given != nullptr && size_of_b > 0 ? given[i] : 0; });
    take_steps([&](int slot, bool /*owns*/) { return x_[slot]; });
    return size_of_b;
  }

  /// Returns the sum of each step times its residual, in the units of start()'s.
  HALFSTEP_SHARED T sweep() {
    T moved = 0;
    take_steps([&](int slot, bool owns) {
      const T wanted = x_[slot] + r_[slot] * inverses_[slot];
      const T next = wanted > 0 ? wanted : 0;
      const T step = next - x_[slot];
      moved += owns ? std::abs(step * r_[slot]) : 0;
      x_[slot] = owns ? next : x_[slot];
      return step;
    });
    return Team::sum(moved);
  }

  const RowProblem& problem_;
  DescentSystem<T> s_;
  int size_;
  /// s, and then the bias's own diagonal. Null without biases.
  const T* sums_;
  Team::Vector b_;
  /// q s
  Team::Vector shares_;
  Team::Vector inverses_;
  Team::Vector x_;
  Team::Vector r_;
};

}  // namespace halfstep
