// The CPU's row solver: a thread a row, taking the passes and the steps of split_cg.hpp in turn.

#include "base/parallel.hpp"
#include "kernels/common/als/split_cg.hpp"
#include "kernels/cpu/als/team.hpp"
#include "kernels/cpu/backend.hpp"

namespace halfstep::cpu {
namespace {

/// One pass over a row's entries, which adds up the first kSums of RowSum.
template <Pass kPass, std::size_t kSums>
class RowPass {
 public:
  using Vector = ThreadTeam::Vector;

  RowPass(const ThreadTeam& team, const RowProblem& problem, const Vector& v, float bias,
          const std::array<Packet*, kSums>& sums)
      : team_(team), problem_(problem), v_(v), bias_(bias), sums_(sums) {}

  /// Returns the sum of the entries' scalars.
  Quad<float> over(Index row) {
    for (Packet* sum : sums_) team_.each([&](int i) { sum[i] = Packet{}; });
    Offset entry = problem_.entries.offsets[row];
    const Offset end = problem_.entries.offsets[row + 1];
    // The first pass misses the cache, and so does every pass over a long row.
    const bool misses = kPass == Pass::kStart || end - entry > 1024;
    for (; entry + kGroup <= end; entry += kGroup) add_group<kGroup>(entry, misses);
    for (; entry < end; ++entry) add_group<1>(entry, misses);
    return {static_cast<float>(scalars_.a), static_cast<float>(scalars_.b), static_cast<float>(scalars_.c),
            static_cast<float>(scalars_.d)};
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

  template <int kCount>
  void add_group(Offset first, bool misses) {
    const float* y[kCount];
    for (int e = 0; e < kCount; ++e) y[e] = fixed_row(first + e);
    if (misses) prefetch(first + kPrefetchDistance, kCount);

    Packet dots[kCount] = {};
    team_.each([&](Offset i) {
      for (int e = 0; e < kCount; ++e) dots[e] += load_packet(y[e] + i * kLanes) * v_[i];
    });
    float scales[kRowSums][kCount];
    Quad<float> own;
    for (int e = 0; e < kCount; ++e) {
      const PassEntry<kPass> entry(problem_, first + e);
      const float score = add_lanes(dots[e]) + bias_;
      scales[kScaledRows][e] = entry.scale(score);
      scales[kRightSide][e] = entry.terms.target;
      scales[kPlainRows][e] = 1;
      own += entry.scalars(score);
    }
    scalars_ += {own.a, own.b, own.c, own.d};
    for (int sum = 0; sum < std::ssize(sums_); ++sum) add_rows(y, scales[sum], sums_[sum]);
  }

  template <int kCount>
  void add_rows(const float* const (&y)[kCount], const float (&scales)[kCount], Packet* total) const {
    team_.each([&](Offset i) {
      Packet sum = total[i];
      for (int e = 0; e < kCount; ++e) sum += scales[e] * load_packet(y[e] + i * kLanes);
      total[i] = sum;
    });
  }

  /// Runs on into the next row, which this thread most likely solves next.
  void prefetch(Offset first, int count) const {
    if (first + count > problem_.entries.offsets[problem_.entries.rows]) return;
    for (Offset entry = first; entry < first + count; ++entry) {
      for (Offset i = 0; i < team_.packets(); i += 2) __builtin_prefetch(fixed_row(entry) + i * kLanes);
    }
  }

  const ThreadTeam& team_;
  const RowProblem& problem_;
  const Vector& v_;
  float bias_;
  std::array<Packet*, kSums> sums_;
  Quad<double> scalars_;
};

void solve_row(const RowProblem& problem, Index row) {
  ThreadTeam team(round_up(problem.solved.factors, kLanes));
  SplitCg cg(team, problem, row);
  ThreadTeam::Vector sum;
  cg.start(sum, problem.biased()
                    ? RowPass<Pass::kStart, 3>(team, problem, cg.x, 0, {cg.r, sum, cg.s}).over(row)
                    : RowPass<Pass::kStart, 2>(team, problem, cg.x, 0, {cg.r, sum}).over(row));
  while (!cg.progress.finished) {
    const float bias = cg.progress.direction_bias;
    if (pass_before(cg.progress.steps, problem.cg) == Pass::kProduct) {
      cg.step<Pass::kProduct>(sum, RowPass<Pass::kProduct, 1>(team, problem, cg.p, bias, {sum}).over(row));
    } else {
      cg.step<Pass::kCurvature>(sum, RowPass<Pass::kCurvature, 0>(team, problem, cg.p, bias, {}).over(row));
    }
  }
  team.store(cg.x, problem.solved[row]);
}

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
        for (Index row = cuts_[run]; row < cuts_[run + 1]; ++row) solve_row(problem, row);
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
