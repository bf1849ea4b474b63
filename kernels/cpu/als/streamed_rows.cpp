// The CPU's row solver: a thread a row, running kernels/common/als/streamed_row.hpp.

#include "base/parallel.hpp"
#include "kernels/common/als/streamed_row.hpp"
#include "kernels/cpu/als/team.hpp"
#include "kernels/cpu/backend.hpp"

namespace halfstep::cpu {
namespace {

class StreamingTeam : public ThreadTeam {
 public:
  explicit StreamingTeam(const RowProblem& problem)
      : ThreadTeam(round_up(problem.solved.factors, kLanes)), problem_(problem) {}

  template <class Term>
  static Quad<float> sum_entries(Offset begin, Offset end, const Term& term) {
    Quad<double> total;
    for (Offset entry = begin; entry < end; ++entry) {
      const Quad<float> own = term(entry);
      total += {own.a, own.b};
    }
    return {static_cast<float>(total.a), static_cast<float>(total.b)};
  }

  /// `out` may be `v`.
  template <class... RightSide>
  void sweep(const Sweep& pass, const Vector& v, Vector& out, RightSide&... b) const {
    Vector total;
    each([&](int i) {
      total[i] = Packet{};
      ((b[i] = Packet{}), ...);
    });
    Offset entry = pass.begin;
    for (; entry + kGroup <= pass.end; entry += kGroup) add_group<kGroup>(pass, entry, v, total, b...);
    for (; entry < pass.end; ++entry) add_group<1>(pass, entry, v, total, b...);
    each([&](int i) { out[i] = total[i]; });
  }

 private:
  /// Entries taken together, so that their dot products overlap
  /// and share the loads of v and the stores of the sum.
  static constexpr int kGroup = 4;
  static constexpr int kPrefetchDistance = 8;

  [[nodiscard]] const float* fixed_row(Offset entry) const {
    return static_cast<const float*>(problem_.fixed.data) +
           Offset{problem_.entries.columns[entry]} * problem_.solved.stride;
  }

  template <int kCount, class... RightSide>
  void add_group(const Sweep& pass, Offset first, const Vector& v, Vector& total, RightSide&... b) const {
    const float* y[kCount];
    for (int e = 0; e < kCount; ++e) y[e] = fixed_row(first + e);
    // The first sweep misses the cache, and so does every sweep of a long row.
    if (sizeof...(b) > 0 || pass.end - pass.begin > 1024) prefetch(first + kPrefetchDistance, kCount);

    Packet dots[kCount] = {};
    each([&](Offset i) {
      for (int e = 0; e < kCount; ++e) dots[e] += load_packet(y[e] + i * kLanes) * v[i];
    });
    float scales[kCount];
    for (int e = 0; e < kCount; ++e) {
      scales[e] = problem_.weight_of(problem_.entries.values[first + e]) * add_lanes(dots[e]) - pass.shift;
    }
    add_rows(y, scales, total);
    if constexpr (sizeof...(b) > 0) {
      for (int e = 0; e < kCount; ++e) scales[e] = problem_.terms_of(first + e).target - pass.target_shift;
      add_rows(y, scales, b...);
    }
  }

  template <int kCount>
  void add_rows(const float* const (&y)[kCount], const float (&scales)[kCount], Vector& total) const {
    each([&](Offset i) {
      Packet sum = total[i];
      for (int e = 0; e < kCount; ++e) sum += scales[e] * load_packet(y[e] + i * kLanes);
      total[i] = sum;
    });
  }

  /// Runs on into the next row, which this thread most likely solves next.
  void prefetch(Offset first, int count) const {
    if (first + count > problem_.entries.offsets[problem_.entries.rows]) return;
    for (Offset entry = first; entry < first + count; ++entry) {
      for (Offset i = 0; i < packets(); i += 2) __builtin_prefetch(fixed_row(entry) + i * kLanes);
    }
  }

  const RowProblem& problem_;
};

class CpuRowSolver final : public RowSolver {
 public:
  /// Cuts the rows into runs of about equal work, which threads take as they come free.
  CpuRowSolver(CpuBackend& cpu, std::span<const Offset> offsets) : cpu_(cpu) {
    constexpr Offset kRunEntries = 2048;
    for (Index row = 1; row < std::ssize(offsets); ++row) {
      const Offset work = offsets[row] - offsets[cuts_.back()] + (row - cuts_.back());
      if (work >= kRunEntries || row + 1 == std::ssize(offsets)) cuts_.push_back(row);
    }
  }

  [[nodiscard]] Index started_rows() const override { return cuts_.back(); }

  void solve(const RowProblem& problem) override {
    if (problem.sweeps > 0) return cpu_.solve_exactly(problem, Select::kAllRows);
    parallel_for(cuts_.size() - 1, 1, [&](std::size_t run) {
      vectorized([&] {
        StreamingTeam team(problem);
        for (Index row = cuts_[run]; row < cuts_[run + 1]; ++row) solve_streamed_row(team, problem, row);
      });
    });
  }

 private:
  CpuBackend& cpu_;
  std::vector<Index> cuts_{0};
};

}  // namespace

std::unique_ptr<RowSolver> CpuBackend::plan_rows(std::span<const Offset> offsets, int /*factors*/,
                                                 Storage /*storage*/, RowKind /*kind*/) {
  return std::make_unique<CpuRowSolver>(*this, offsets);
}

}  // namespace halfstep::cpu
