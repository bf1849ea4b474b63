// The fast path up to 128 factors. For each row,
//
//     A = sum w y y'   and   b = sum t y
//
// are added up on tensor cores from 16-bit rows y, and CG runs on the accumulators: A never reaches memory.
// Non-negative rows are summed in the same way, and solved by descent_solver.cuh.
// A block of four warps takes a Run. Its entries pass through a ring in shared memory regardless of where
// rows end, so the gathering goes on during each solve. Each row starts a step of its own: see EntryStream.

#include <cmath>

#include "kernels/cuda/als/fused/descent_solver.cuh"
#include "kernels/cuda/als/fused/register_solver.cuh"

namespace halfstep::cuda {
namespace fused {
namespace {

template <class Config, class Scratch = TeamScratch>
struct Shared {
  RingStorage<Config> ring;
  Scratch solver;
};

template <class Storage>
__device__ Storage& shared_storage() {
  return *static_cast<Storage*>(
      __cvta_shared_to_generic(held(ptx::shared_address(dynamic_shared<std::byte>()), 0)));
}

/// Takes the sums over the row or piece that starts at index `begin` of the stream, which is the ring's next.
template <TensorCores kTensorCores, class Config>
__device__ void add_entries(EntryRing<Config>& ring, int begin, RowSums<Config>& sums) {
  if constexpr (kTensorCores == TensorCores::kWgmma && !ptx::kHasWgmma) {
    __trap();  // best_tensor_cores() never chooses it
  } else {
    const int end = begin + ring.stream().length();
    sums.template start_row<kTensorCores>();
    for (int at = begin; at < end; at = ring.tile_end()) {
      if (at == ring.tile_end()) ring.template advance<kTensorCores>();
      const int tile_begin = ring.tile_end() - kTileEntries;
      sums.template add<kTensorCores>(ring.tile(), begin - tile_begin, end - tile_begin,
                                      [&] { ring.top_up(); });
    }
  }
}

template <class Config, TensorCores kTensorCores, class Solver>
__global__ __launch_bounds__(kThreads, Config::kBlocksPerMultiprocessor) void solve_whole_rows(
    const __grid_constant__ FusedProblem problem, const Run* runs) {
  auto& shared = shared_storage<Shared<Config, typename Solver::Scratch>>();
  const Run run = runs[blockIdx.x];
  EntryRing<Config> ring(shared.ring, problem, run);
  Solver solver(shared.solver, problem);
  RowSums<Config> sums{};

  auto start = solver.fetch(run.rows.begin);
  int begin = 0;
  for (Index row = run.rows.begin; row < run.rows.end; ++row, begin += ring.stream().padded_length()) {
    add_entries<kTensorCores>(ring, begin, sums);
    // What the next row needs arrives during this one's solve.
    const auto next_start = solver.fetch(min(row + 1, run.rows.end - 1));
    solver.solve(row, static_cast<float>(run.length), start, sums);
    start = next_start;
  }
}

/// Calls visit(register, where it is stored) for a piece's sums. They lie by register and then by thread.
template <class Config, class Visit>
__device__ void each_stored(RowSums<Config>& sums, const FusedPlan& plan, Offset piece, const Visit& visit) {
  float* stored = plan.piece_sums + piece * RowSums<Config>::kRegisters * kThreads + thread_index();
  const auto visit_next = [&](float& sum) {
    visit(sum, stored);
    stored += kThreads;
  };
  sums.each_of_gram(visit_next);
  sums.each_beside_gram(visit_next);
}

template <class Config, TensorCores kTensorCores>
__global__ __launch_bounds__(kThreads, Config::kBlocksPerMultiprocessor) void sum_pieces(
    const __grid_constant__ FusedProblem problem, const __grid_constant__ FusedPlan plan) {
  const Run run = plan.pieces[blockIdx.x];
  EntryRing<Config> ring(shared_storage<Shared<Config>>().ring, problem, run);
  RowSums<Config> sums{};
  add_entries<kTensorCores>(ring, 0, sums);
  each_stored(sums, plan, run.piece, [](float sum, float* stored) { *stored = sum; });
}

/// Completes a matrix whose lower left block was left out.
template <class Config>
__device__ RowSums<Config> mirrored(const RowSums<typename Config::ForPieces>& upper) {
  auto sums = RowSums<Config>{{}, {}, upper.scalars};
#pragma unroll
  for (int i = 0; i < Config::kPanels * Config::kWidth / 2; ++i)
    sums.gram[i % Config::kPanels][i / Config::kPanels] =
        upper.gram[i % Config::kPanels][i / Config::kPanels];
#pragma unroll
  for (int i = 0; i < Config::kPanels * 4; ++i) sums.sides[i / 4][i % 4] = upper.sides[i / 4][i % 4];
  if constexpr (Config::kPanels == 2) {
    __shared__ float block[kPanelFactors][kPanelFactors + 1];
    constexpr int kBlockRegisters = kPanelFactors / 2;
#pragma unroll
    for (int i = 0; i < kBlockRegisters; ++i) {
      block[row_of_register(i)][column_of_register(i)] =
          kBlockRegisters + i < Config::kWidth / 2 ? sums.gram[0][kBlockRegisters + i] : 0;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kBlockRegisters; ++i)
      sums.gram[1][i] = block[column_of_register(i)][row_of_register(i)];
  }
  return sums;
}

/// A block a long row: adds its pieces in their order, whichever finished first, and solves.
template <class Config, class Solver>
__global__ __launch_bounds__(kThreads) void solve_long_rows(const __grid_constant__ FusedProblem problem,
                                                            const __grid_constant__ FusedPlan plan) {
  const auto row = static_cast<Index>(blockIdx.x);
  Solver solver(*dynamic_shared<typename Solver::Scratch>(), problem);
  const auto start = solver.fetch(row);
  RowSums<typename Config::ForPieces> upper{};
  for (Index piece = plan.first_piece[row]; piece < plan.first_piece[row + 1]; ++piece) {
    each_stored(upper, plan, piece, [](float& sum, const float* stored) { sum += __ldcs(stored); });
  }
  RowSums<Config> sums = mirrored<Config>(upper);
  solver.solve(row, static_cast<float>(problem.entries.offsets[row + 1] - problem.entries.offsets[row]),
               start, sums);
}

/// Chooses units in which a weight times a factor, and t / w, stay within fp16's range.
FusedProblem with_units(const RowProblem& rows) {
  const int size = std::ilogb(std::max(rows.coefficient_bound, 0x1p-60F)) + 1;
  const int weight = rows.implicit() ? size - (15 - kImplicitTableExponent) : 0;
  const int ratio = rows.implicit() ? 0 : size - 15;
  // The least weight is below the rounding of a confidence of 1, unless the largest pushes it up.
  return {rows,
          std::ldexp(1.0F, weight),
          std::ldexp(1.0F, ratio),
          std::ldexp(1.0F, -weight),
          std::ldexp(1.0F, -ratio),
          std::ldexp(1.0F, std::max(-12, weight - 18))};
}

template <class Config, TensorCores kTensorCores, class Solver>
void solve(const FusedProblem& problem, const FusedPlan& plan, cudaStream_t for_long_rows,
           cudaStream_t for_others) {
  using Scratch = Solver::Scratch;
  launch("summing long rows", sum_pieces<typename Config::ForPieces, kTensorCores>,
         {std::ssize(plan.pieces), kThreads, sizeof(Shared<Config>)}, for_long_rows, problem, plan);
  launch("solving long rows", solve_long_rows<Config, Solver>, {plan.long_rows, kThreads, sizeof(Scratch)},
         for_long_rows, problem, plan);
  launch("solving rows", solve_whole_rows<Config, kTensorCores, Solver>,
         {std::ssize(plan.runs), kThreads, sizeof(Shared<Config, Scratch>)}, for_others, problem,
         plan.runs.data());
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
  return fused::with_config<Feedback::kExplicit>(factors, []<class Config>(Config) {
    return Offset{fused::RowSums<typename Config::ForPieces>::kRegisters} * fused::kThreads;
  });
}

std::size_t fused_descent_shared_bytes(int factors) {
  return fused::with_config<Feedback::kExplicit>(factors, []<class Config>(Config) {
    return sizeof(fused::Shared<Config, typename fused::DescentSolver<Config>::Scratch>);
  });
}

void solve_fused_rows(const RowProblem& problem, const FusedPlan& plan, cudaStream_t for_long_rows,
                      cudaStream_t for_others) {
  const auto solve = [&]<class Config>(Config) {
    const auto by = [&]<class Solver>() {
      return plan.tensor_cores == TensorCores::kWgmma ? fused::solve<Config, TensorCores::kWgmma, Solver>
                                                      : fused::solve<Config, TensorCores::kMma, Solver>;
    };
    const auto kernels = problem.sweeps > 0 ? by.template operator()<fused::DescentSolver<Config>>()
                                            : by.template operator()<fused::RegisterSolver<Config>>();
    kernels(fused::with_units(problem), plan, for_long_rows, for_others);
  };
  if (problem.implicit()) {
    fused::with_config<Feedback::kImplicit>(problem.solved.factors, solve);
  } else {
    fused::with_config<Feedback::kExplicit>(problem.solved.factors, solve);
  }
}

}  // namespace halfstep::cuda
