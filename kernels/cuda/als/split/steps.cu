// The steps of split CG. A block takes a row: it adds its pieces' sums in their order, whichever finished
// first, and keeps the row's vectors in global memory from one step to the next.

#include "kernels/cuda/als/team.cuh"
#include "kernels/cuda/als/wave.hpp"

namespace halfstep::cuda {
namespace {

constexpr int kStepPackets = 4;
using StepTeam = StridedTeam<kStepPackets>;

__device__ void add_pieces(const StepTeam& team, const Rows& sums, RowRange pieces, StepTeam::Vector& total) {
  team.load(sums[pieces.begin], total);
#pragma unroll 4
  for (Index piece = pieces.begin + 1; piece < pieces.end; ++piece) {
    StepTeam::Vector part;
    team.load(sums[piece], part);
    StepTeam::each([&](int i) { total[i] += part[i]; });
  }
}

__device__ Quad<float> add_scalars(StepTeam& team, const Quad<float>* scalars, RowRange pieces) {
  if (pieces.size() == 1) return scalars[pieces.begin];
  Quad<float> own;
  for (Index piece = pieces.begin + thread_index(); piece < pieces.end; piece += block_threads())
    own += scalars[piece];
  return team.add_over_block(own);
}

template <Pass kPass>
__global__ __launch_bounds__(kMostFactors / kStepPackets) void step_rows(
    const __grid_constant__ RowProblem problem, const __grid_constant__ Wave wave, int* unfinished) {
  __shared__ TeamScratch scratch;
  const auto place = static_cast<Index>(blockIdx.x);
  const Index row = wave.rows.begin + place;
  const RowRange pieces{wave.first_piece_of(row) - wave.pieces_begin,
                        wave.first_piece_of(row + 1) - wave.pieces_begin};
  const RowProgress before = kPass == Pass::kStart ? RowProgress{} : wave.progress[place];
  if (before.finished) return;

  StepTeam team(scratch, problem.solved.stride);
  SplitCg cg(team, problem, row);
  StepTeam::Vector sum = {};
  if constexpr (kPass == Pass::kStart) {
    add_pieces(team, wave.sums[kScaledRows], pieces, cg.r);
    add_pieces(team, wave.sums[kRightSide], pieces, sum);
    if (problem.biased()) {
      add_pieces(team, wave.sums[kPlainRows], pieces, cg.s);
      team.store(cg.s, wave.s[place]);
    }
    cg.start(sum, add_scalars(team, wave.scalars, pieces));
  } else {
    cg.progress = before;
    team.load(wave.p[place], cg.p);
    if constexpr (kPass == Pass::kProduct) {
      team.load(wave.r[place], cg.r);
      if (problem.biased()) team.load(wave.s[place], cg.s);
      add_pieces(team, wave.sums[kScaledRows], pieces, sum);
    }
    cg.template step<kPass>(sum, add_scalars(team, wave.scalars, pieces));
  }

  // The start changes x only if it finishes the row.
  if (kPass != Pass::kStart || cg.progress.finished) team.store(cg.x, problem.solved[row]);
  if (StepTeam::leads()) wave.progress[place] = cg.progress;
  if (kPass == Pass::kCurvature || cg.progress.finished) return;
  if (pass_before(cg.progress.steps, problem.cg) == Pass::kProduct) team.store(cg.r, wave.r[place]);
  team.store(cg.p, wave.p[place]);
  if (unfinished != nullptr && StepTeam::leads()) *unfinished = 1;
}

}  // namespace

void take_step(Pass pass, const RowProblem& problem, const Wave& wave, int* unfinished, cudaStream_t stream) {
  const auto kernel = pass == Pass::kStart     ? step_rows<Pass::kStart>
                      : pass == Pass::kProduct ? step_rows<Pass::kProduct>
                                               : step_rows<Pass::kCurvature>;
  const int threads = round_up(problem.solved.stride / kStepPackets, kWarpSize);
  launch("taking a CG step", kernel, {wave.rows.size(), threads}, stream, problem, wave, unfinished);
}

}  // namespace halfstep::cuda
