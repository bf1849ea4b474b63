// The fast path up to 128 factors. For each row,
//
//     A = sum w y y'   and   b = sum t y
//
// are added up on tensor cores from 16-bit rows y, and CG runs on the accumulators: A never reaches memory.
// A block of four warps takes a Segment. Its entries stream through a ring in shared memory regardless of
// where rows end, so the gathering goes on during each solve; a step that two rows share is added twice, masked.

#include <cmath>

#include "kernels/cuda/fused/register_solver.cuh"

namespace halfstep::cuda {
namespace fused {
namespace {

template <class Config>
struct Shared {
  RingStorage<Config> ring;
  TeamScratch team;
};

/// A piece's sums lie by register and then by thread, which coalesces.
template <class Config>
__device__ float* sums_of_piece(const FusedPlan& plan, Offset piece) {
  return plan.piece_sums + piece * RowSums<Config>::kRegisters * kThreads + thread_index();
}

template <class Config, TensorCores kTensorCores>
__global__ __launch_bounds__(kThreads, Config::kBlocksPerMultiprocessor) void solve_segments(
    const __grid_constant__ FusedProblem problem, const __grid_constant__ FusedPlan plan) {
  if constexpr (kTensorCores == TensorCores::kWgmma && !ptx::kHasWgmma) {
    __trap();
  } else {
    auto& shared = *dynamic_shared<Shared<Config>>();
    const Segment& segment = plan.segments[blockIdx.x];
    EntryRing<Config> ring(shared.ring, problem, segment);
    RegisterSolver<Config> solver(shared.team, problem);
    RowSums<Config> sums{};

    // Entries are counted from the segment's first.
    const auto end_of = [&](Index row) {
      return static_cast<int>(min(problem.entries.offsets[min(row + 1, problem.entries.rows)], segment.end) - segment.begin);
    };
    int begin = 0;
    int end = end_of(segment.rows.begin);
    int gathered = 0;
    for (Index row = segment.rows.begin; row < segment.rows.end; ++row) {
      const auto start = solver.fetch(row);
      const int next_end = end_of(row + 1);

      sums.template start_row<kTensorCores>();
      for (int at = begin & -kStepEntries; at < end;) {
        if (at == gathered) {
          ring.template advance<kTensorCores>();
          gathered += kTileEntries;
        }
        constexpr int kBatch = Config::kBatchSteps;
        if (kBatch > 1 && at + (kBatch - 1) * kStepEntries < min(end, gathered)) {
          sums.template add<kTensorCores, kBatch>(ring.tile(), at & (kTileEntries - 1), begin - at, end - at);
          at += kBatch * kStepEntries;
        } else {
          sums.template add<kTensorCores, 1>(ring.tile(), at & (kTileEntries - 1), begin - at, end - at);
          at += kStepEntries;
        }
      }

      if (segment.piece < 0) {
        solver.solve(row, static_cast<float>(end - begin), start, sums);
      } else {
        float* out = sums_of_piece<Config>(plan, segment.piece);
        sums.each([&](float sum, Offset number) { __stcs(out + number * kThreads, sum); });
      }
      begin = end;
      end = next_end;
    }
  }
}

/// A block a long row: adds its pieces in their order, whichever finished first, and solves.
template <class Config>
__global__ __launch_bounds__(kThreads) void solve_long_rows(const __grid_constant__ FusedProblem problem,
                                                            const __grid_constant__ FusedPlan plan) {
  __shared__ TeamScratch scratch;
  const auto row = static_cast<Index>(blockIdx.x);
  RegisterSolver<Config> solver(scratch, problem);
  const auto start = solver.fetch(row);
  RowSums<Config> sums{};
  for (Index piece = plan.first_piece[row]; piece < plan.first_piece[row + 1]; ++piece) {
    const float* part = sums_of_piece<Config>(plan, piece);
    sums.each([&](float& sum, Offset number) { sum += __ldcs(part + number * kThreads); });
  }
  solver.solve(row, static_cast<float>(problem.entries.offsets[row + 1] - problem.entries.offsets[row]), start, sums);
}

template <class Config>
void solve(const RowProblem& rows, const FusedPlan& plan, cudaStream_t stream) {
  // A target, or a weight times a factor, stays below fp16's largest power of two.
  const int room = Config::kImplicit ? 15 - kImplicitTableExponent : 15;
  const int exponent = std::ilogb(std::max(rows.coefficient_bound, 0x1p-60F)) + 1 - room;
  const FusedProblem problem{rows, std::ldexp(1.0F, exponent), std::ldexp(1.0F, -exponent)};
  const auto kernel = plan.tensor_cores == TensorCores::kWgmma ? solve_segments<Config, TensorCores::kWgmma>
                                                               : solve_segments<Config, TensorCores::kMma>;
  launch("solving rows", kernel, {plan.segment_count, kThreads, sizeof(Shared<Config>)}, stream, problem, plan);
  launch("solving long rows", solve_long_rows<Config>, {plan.long_rows, kThreads}, stream, problem, plan);
}

/// Calls use(Config{}) for the narrowest kernel that holds `factors`.
template <Feedback kFeedback, class Use>
auto with_config(int factors, const Use& use) {
  if (factors <= 32) return use(Config<32, kFeedback>{});
  if (factors <= 64) return use(Config<64, kFeedback>{});
  if (factors <= 104) return use(Config<104, kFeedback>{});
  return use(Config<kMostFusedFactors, kFeedback>{});
}

/// Exists to be asked about: its launch bound tells which build of this file the GPU runs.
__global__ __launch_bounds__(ptx::kHasWgmma ? kThreads : kWarpSize) void probe() {}

}  // namespace
}  // namespace fused

TensorCores best_tensor_cores() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, fused::probe), "loading the kernels");
  return attributes.maxThreadsPerBlock == fused::kThreads ? TensorCores::kWgmma : TensorCores::kMma;
}

Offset fused_piece_floats(int factors) {
  return fused::with_config<Feedback::kExplicit>(
      factors, []<class Config>(Config) { return Offset{fused::RowSums<Config>::kRegisters} * fused::kThreads; });
}

void solve_fused_rows(const RowProblem& problem, const FusedPlan& plan, cudaStream_t stream) {
  const auto solve = [&]<class Config>(Config) { fused::solve<Config>(problem, plan, stream); };
  if (problem.implicit()) {
    fused::with_config<Feedback::kImplicit>(problem.solved.factors, solve);
  } else {
    fused::with_config<Feedback::kExplicit>(problem.solved.factors, solve);
  }
}

}  // namespace halfstep::cuda
