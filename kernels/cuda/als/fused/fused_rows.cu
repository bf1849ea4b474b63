// The fast path up to 128 factors. For each row,
//
//     A = sum w y y'   and   b = sum t y
//
// are added up on tensor cores from 16-bit rows y, and CG runs on the accumulators: A never reaches memory.
// Non-negative rows are summed in the same way, and solved by descent_solver.cuh.
// A team of four warps takes a Run. A Feeder gathers its entries into a ring in shared memory, and goes on
// doing so during each solve. A row's steps, and with them its bytes, do not depend on the rows around it.

#include <cmath>

#include "kernels/cuda/als/fused/adder.cuh"
#include "kernels/cuda/als/fused/descent_solver.cuh"
#include "kernels/cuda/als/fused/feeder.cuh"
#include "kernels/cuda/als/fused/piece_sums.cuh"
#include "kernels/cuda/als/fused/register_solver.cuh"

namespace halfstep::cuda {
namespace fused {
namespace {

template <class Config>
using SolverOf = std::conditional_t<Config::kDescends, DescentSolver<Config>, RegisterSolver<Config>>;

template <class Config>
struct Shared {
  TileRing<Config> rings[Config::kTeams];
  std::conditional_t<Config::kPiece, char, typename SolverOf<Config>::Scratch> solvers[Config::kTeams];
  std::conditional_t<Config::kMirrors, Mirror, char> mirrors[Config::kTeams];
};

/// A team's work. after_tile() is the Adder's.
template <class Config, class AfterTile>
__device__ void take_run(const FusedProblem& problem, const FusedPlan& plan, Run run, Shared<Config>& shared,
                         int team, const AfterTile& after_tile) {
  Adder<Config> adder(shared.rings[team]);
  RowSums<Config> sums{};
  if constexpr (Config::kPiece) {
    for (Index piece = run.begin; piece < run.end; ++piece) {
      const RowNotes notes = adder.add_row(sums, after_tile);
      store_piece(sums, notes, plan, plan.pieces[piece].number);
    }
  } else {
    SolverOf<Config> solver(shared.solvers[team], problem);
    for (Index row = run.begin; row < run.end; ++row) {
      const RowNotes notes = adder.add_row(sums, after_tile);
      if constexpr (Config::kMirrors) sums.complete(shared.mirrors[team]);
      solver.solve(row, notes, sums);
      if (solver.full() || row + 1 == run.end) solver.finish();
    }
  }
}

template <class Config>
__global__ __launch_bounds__(Config::kThreads, Config::kBlocksAtOnce) void take_runs(
    const __grid_constant__ FusedProblem problem, const __grid_constant__ FusedPlan plan,
    std::span<const Run> runs) {
  auto& shared = *static_cast<Shared<Config>*>(
      __cvta_shared_to_generic(held(ptx::shared_address(dynamic_shared<std::byte>()), 0)));
  if (thread_index() < Config::kTeams) shared.rings[thread_index()].open();
  __syncthreads();
  const auto run_of = [&](int team) {
    const unsigned number = blockIdx.x * Config::kTeams + team;
    const Run run = team < Config::kTeams && number < runs.size() ? runs[number] : Run{};
    return Run{held(run.begin, 0), held(run.end, 0)};
  };

  if constexpr (!Config::kWgmma) {
    // Blocks take turns, since each warp has a scheduler of its own.
    const auto turn = static_cast<int>((held(warp_index(), 0) + blockIdx.x * Config::kFeeders) % kWarps);
    Feeder<Config> feeder(shared.rings[0], problem, plan, turn < Config::kFeeders ? run_of(0) : Run{}, turn);
    const auto top_up = [&] {
      if (!feeder.done()) feeder.feed();
    };
#pragma unroll 1
    for (int stage = 0; stage < Config::kStages; ++stage) top_up();
    take_run(problem, plan, run_of(0), shared, 0, top_up);
  } else if constexpr (!ptx::kHasWgmma) {
    __trap();  // best_tensor_cores() never chooses it
  } else if (const int warp = held(warp_index(), 0); warp < Config::kTeams * kWarps) {
    ptx::change_registers<Config::kRegisters, Config::kTeamRegisters>();
    take_run(problem, plan, run_of(warp / kWarps), shared, warp / kWarps, [] {});
  } else {
    ptx::change_registers<Config::kRegisters, Config::kFeederRegisters>();
    const int number = warp - Config::kTeams * kWarps;
    const int team = number / Config::kFeeders;
    if (team >= Config::kTeams) return;
    Feeder<Config> feeder(shared.rings[team], problem, plan, run_of(team), number % Config::kFeeders);
    while (!feeder.done()) feeder.feed();
    ptx::wait_for_all_copies();
  }
}

/// A block a long row.
template <class Config>
__global__ __launch_bounds__(kTeamThreads) void solve_long_rows(const __grid_constant__ FusedProblem problem,
                                                                const __grid_constant__ FusedPlan plan) {
  const auto row = static_cast<Index>(blockIdx.x);
  SolverOf<Config> solver(*dynamic_shared<typename SolverOf<Config>::Scratch>(), problem);
  RowNotes notes{static_cast<float>(problem.entries.offsets[row + 1] - problem.entries.offsets[row]),
                 own_component() < problem.solved.factors ? problem.solved[row][own_component()] : 0,
                 problem.terms[row]};
  RowSums<Config> sums = add_pieces<Config>(plan, row, notes);
  solver.solve(row, notes, sums);
  solver.finish();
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
          std::ldexp(1.0F, std::max(-12, weight - 18)),
          static_cast<std::uint32_t>(rows.solved.stride * sizeof(__half))};
}

template <class Config>
void launch_runs(const char* doing, const FusedProblem& problem, const FusedPlan& plan,
                 std::span<const Run> runs, cudaStream_t stream) {
  constexpr std::size_t kHopperSharedBytes = 227 << 10;
  static_assert(sizeof(Shared<Config>) <= kHopperSharedBytes);
  launch(doing, take_runs<Config>,
         {ceil_div<Offset>(std::ssize(runs), Config::kTeams), Config::kThreads, sizeof(Shared<Config>)},
         stream, problem, plan, runs);
}

template <class Config, Task kTask, TensorCores kTensorCores>
void solve(const FusedProblem& problem, const FusedPlan& plan, cudaStream_t for_long_rows,
           cudaStream_t for_others) {
  using OneTeam = Config::template For<kTask>;
  launch_runs<typename Config::template For<Task::kPiece, kTensorCores>>("summing long rows", problem, plan,
                                                                         plan.runs_of_pieces, for_long_rows);
  launch("solving long rows", solve_long_rows<OneTeam>,
         {plan.long_rows, kTeamThreads, sizeof(typename SolverOf<OneTeam>::Scratch)}, for_long_rows, problem,
         plan);
  constexpr bool kMirrors = kTask == Task::kConjugateGradient && kTensorCores == TensorCores::kWgmma &&
                            Config::kWidth >= kFewestMirroredFactors;
  launch_runs<
      typename Config::template For<kMirrors ? Task::kMirroredConjugateGradient : kTask, kTensorCores>>(
      "solving rows", problem, plan, plan.runs_to_mirror, for_others);
  launch_runs<typename Config::template For<kTask, kTensorCores>>("solving rows", problem, plan,
                                                                  plan.other_runs, for_others);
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
__global__ __launch_bounds__(ptx::kHasWgmma ? kTeamThreads : kWarpSize) void probe() {}

}  // namespace
}  // namespace fused

TensorCores best_tensor_cores() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, fused::probe), "loading the kernels");
  return attributes.maxThreadsPerBlock == fused::kTeamThreads ? TensorCores::kWgmma : TensorCores::kMma;
}

Offset fused_piece_floats(int factors) {
  return fused::with_config<Feedback::kExplicit>(
      factors, []<class Config>(Config) { return fused::kPieceFloats<Config>; });
}

std::size_t fused_descent_shared_bytes(int factors) {
  return fused::with_config<Feedback::kExplicit>(factors, []<class Config>(Config) {
    return sizeof(fused::Shared<typename Config::template For<fused::Task::kDescent>>);
  });
}

void solve_fused_rows(const RowProblem& problem, const FusedPlan& plan, cudaStream_t for_long_rows,
                      cudaStream_t for_others) {
  const auto solve = [&]<class Config>(Config) {
    const auto by = [&]<fused::Task kTask>() {
      return plan.tensor_cores == TensorCores::kWgmma ? fused::solve<Config, kTask, TensorCores::kWgmma>
                                                      : fused::solve<Config, kTask, TensorCores::kMma>;
    };
    const auto kernels = problem.sweeps > 0 ? by.template operator()<fused::Task::kDescent>()
                                            : by.template operator()<fused::Task::kConjugateGradient>();
    kernels(fused::with_units(problem), plan, for_long_rows, for_others);
  };
  if (problem.implicit()) {
    fused::with_config<Feedback::kImplicit>(problem.solved.factors, solve);
  } else {
    fused::with_config<Feedback::kExplicit>(problem.solved.factors, solve);
  }
}

}  // namespace halfstep::cuda
