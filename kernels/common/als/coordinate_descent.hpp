#pragma once

// Minimises constant - 2 b'x + x'Ax over x >= 0, by x_j = max(0, x_j + r_j / A_jj) for each j in turn, where
// r = b - Ax. It is written once for both back ends. A Team is one CPU thread or one warp, and provides
//   each(count, f)   calls f(i) for this thread's share of [0, count), which is always the same
//   sync()           lets every thread see what the others have written
//   sum(value)       over the team, to every thread

#include <cmath>

#include "device/row_problem.hpp"

namespace halfstep {

/// In memory that the whole team sees. A bias is one more unknown, after the factors, and has no bound.
template <class T>
struct DescentSystem {
  /// The vectors that `work` has room for, each as long as a column of A.
  static constexpr int kWorkVectors = 3;

  /// All of A, with its columns `pitch` apart. Solving changes it, and b.
  T* a;
  int pitch;
  T* b;
  T constant;
  T* work;

  [[nodiscard]] HALFSTEP_SHARED T* column(int j) const { return a + Offset{j} * pitch; }
};

template <class Team, class T>
class CoordinateDescent {
 public:
  HALFSTEP_SHARED CoordinateDescent(const Team& team, const DescentSystem<T>& system, int factors)
      : team_(team), s_(system), size_(factors), x_(system.work), r_(x_ + system.pitch), inverse_(r_ + system.pitch) {}

  /// Reads the row's start from the problem, and writes its solution and its result there.
  HALFSTEP_SHARED void solve(const RowProblem& problem, Index row) {
    const T per_bias = problem.biased() ? eliminate_bias() : 0;
    const T size_of_b = start(problem.sweeps < kSweepsToConverge ? problem.solved[row] : nullptr);
    const T enough = static_cast<T>(problem.cg.tolerance * problem.cg.tolerance) * size_of_b;
    bool settled = size_of_b == 0;
    for (int done = 0; done < problem.sweeps && !settled; ++done) settled = !(sweep() > enough);

    const T loss = s_.constant - total([&](int i) { return x_[i] * (s_.b[i] + r_[i]); });
    const T bias = problem.biased()
                       ? per_bias * (s_.b[size_] - total([&](int i) { return s_.column(size_)[i] * x_[i]; }))
                       : 0;
    team_.each(problem.solved.stride,
               [&](int i) { problem.solved[row][i] = i < size_ ? static_cast<float>(x_[i]) : 0; });
    team_.each(1, [&](int /*first*/) {
      if (problem.biased()) problem.solved_bias[row] = static_cast<float>(bias);
      problem.results[row] = {static_cast<float>(loss), !std::isfinite(size_of_b) ? RowStatus::kFailed
                                                        : settled                 ? RowStatus::kSolved
                                                                                  : RowStatus::kCapped};
    });
  }

 private:
  template <class Term>
  HALFSTEP_SHARED T total(const Term& term) const {
    T own = 0;
    team_.each(size_, [&](int i) { own += term(i); });
    return team_.sum(own);
  }

  /// As in bias.hpp. Returns its q.
  HALFSTEP_SHARED T eliminate_bias() {
    const T* sums = s_.column(size_);
    const T q = sums[size_] > 0 ? 1 / sums[size_] : 0;
    team_.each(size_, [&](int i) {
      const T share = q * sums[i];
      for (int j = 0; j < size_; ++j) s_.column(j)[i] -= share * sums[j];
      s_.b[i] -= share * s_.b[size_];
    });
    s_.constant -= q * s_.b[size_] * s_.b[size_];
    return q;
  }

  /// Returns the sum of b_j^2 / A_jj, which is not finite if the system has overflowed.
  HALFSTEP_SHARED T start(const float* given) {
    const T size_of_b = total([&](int i) {
      const T diagonal = s_.column(i)[i];
      inverse_[i] = diagonal > 0 ? 1 / diagonal : 0;
      return std::isfinite(diagonal) ? s_.b[i] * inverse_[i] * s_.b[i] : diagonal;
    });
    team_.each(size_, [&](int i) { x_[i] = given != nullptr && size_of_b > 0 ? given[i] : 0; });
    team_.sync();
    team_.each(size_, [&](int i) {
      T residual = s_.b[i];
      for (int j = 0; j < size_; ++j) residual -= s_.column(j)[i] * x_[j];
      r_[i] = residual;
    });
    team_.sync();
    return size_of_b;
  }

  /// Returns the sum of A_jj times the square of each step, in the units of start()'s.
  HALFSTEP_SHARED T sweep() {
    T moved = 0;
    for (int j = 0; j < size_; ++j) {
      const T wanted = x_[j] + r_[j] * inverse_[j];
      const T next = wanted > 0 ? wanted : 0;
      const T step = next - x_[j];
      if (step == 0) continue;
      const T* column = s_.column(j);
      moved += step * step * column[j];
      team_.sync();
      team_.each(size_, [&](int i) { r_[i] -= step * column[i]; });
      team_.each(1, [&](int /*first*/) { x_[j] = next; });
      team_.sync();
    }
    return moved;
  }

  const Team& team_;
  DescentSystem<T> s_;
  int size_;
  T* x_;
  T* r_;
  T* inverse_;
};

}  // namespace halfstep
