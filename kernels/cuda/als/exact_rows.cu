// Solves rows by Cholesky factorisation in float64, a block a row, in a workspace in global memory.
// The system is bordered by its right side and its constant,
//
//     [ A  b ]   [ L  0 ] [ L' c    ]
//     [ b' k ] = [ c' 1 ] [ 0  loss ]
//
// so that factorising it also solves L c = b and leaves the loss in the corner. Then L' x = c.
// Non-negative rows take coordinate descent on the same system.

#include <cuda_fp16.h>

#include "kernels/common/als/coordinate_descent.hpp"
#include "kernels/cuda/als/row_kernels.hpp"
#include "kernels/cuda/als/warp_team.cuh"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kExactThreads = 256;
constexpr int kExactWarps = kExactThreads / kWarpSize;
constexpr int kMostBatch = 32;
constexpr int kBatchFloats = 8192;

/// The lower triangle of the bordered matrix; row `size` is the border.
struct Bordered {
  double* data;
  int size;

  /// With the vectors of coordinate descent below it.
  static HALFSTEP_SHARED Offset doubles_for(int size) {
    return Offset{size + 1} * (size + 1 + kDescentVectors);
  }

  __device__ double& operator()(int row, int column) const { return data[Offset{row} * (size + 1) + column]; }

  /// Calls visit(row, column) for the whole triangle, a warp a row.
  template <class Visit>
  __device__ void each(const Visit& visit) const {
    for (int row = warp_index(); row <= size; row += kExactWarps) {
      for (int column = lane_index(); column <= row; column += kWarpSize) visit(row, column);
    }
  }
};

__device__ float fixed_factor(const RowProblem& problem, Offset entry, int factor) {
  if (factor == problem.solved.factors) return 1;
  const Offset at = Offset{problem.entries.columns[entry]} * problem.solved.stride + factor;
  const Table& table = problem.fixed;
  return table.unit * (table.storage == Storage::kFloat16
                           ? __half2float(static_cast<const __half*>(table.data)[at])
                           : static_cast<const float*>(table.data)[at]);
}

/// Starts the border from the row's prior and its Lag.
__device__ void add_pulls(const RowProblem& problem, Index row, const Bordered& a) {
  if (warp_index() > 0) return;
  double constant = 0;
  for (int i = lane_index(); i < a.size; i += kWarpSize) {
    const double mean = problem.prior != nullptr ? problem.prior_of(row, i) : 0;
    const double pull = problem.terms[row].ridge * mean;
    a(a.size, i) =
        pull + (problem.lags() ? problem.lag.at_start[Offset{row} * problem.solved.stride + i] : 0);
    constant += pull * mean;
  }
  constant = lane_sum(constant);
  if (lane_index() == 0) a(a.size, a.size) = constant;
}

__device__ void accumulate(const RowProblem& problem, Index row, const Bordered& a) {
  __shared__ float y[kBatchFloats];
  __shared__ EntryTerms terms[kMostBatch];
  a.each([&](int i, int j) {
    const bool diagonal = i == j && i < a.size;
    a(i, j) =
        diagonal ? double{problem.terms[row].ridge} + (problem.implicit() ? problem.spectrum[i] : 0) : 0;
    if (problem.gram != nullptr && i < a.size) a(i, j) += problem.gram[i * problem.solved.stride + j];
  });
  if (problem.prior != nullptr || problem.lags()) {
    __syncthreads();
    add_pulls(problem, row, a);
  }
  const Offset batch = min(kMostBatch, kBatchFloats / a.size);
  const Offset end = problem.entries.offsets[row + 1];
  for (Offset first = problem.entries.offsets[row]; first < end; first += batch) {
    const auto count = static_cast<int>(min(batch, end - first));
    for (int i = thread_index(); i < count * a.size; i += kExactThreads)
      y[i] = fixed_factor(problem, first + i / a.size, i % a.size);
    if (thread_index() < count) terms[thread_index()] = problem.terms_of(first + thread_index());
    __syncthreads();
    a.each([&](int i, int j) {
      double sum = 0;
      for (int e = 0; e < count; ++e) {
        const double left = i < a.size ? double{terms[e].weight} * y[e * a.size + i] : terms[e].target;
        sum += j < a.size ? left * y[e * a.size + j] : terms[e].constant;
      }
      a(i, j) += sum;
    });
    __syncthreads();
  }
}

/// No true pivot is below the ridge, so one that rounding has pushed there is raised to it.
__device__ void factorize(const Bordered& a, double ridge) {
  for (int j = 0; j <= a.size; ++j) {
    __syncthreads();
    for (int i = j + warp_index(); i <= a.size; i += kExactWarps) {
      double dot = 0;
      for (int k = lane_index(); k < j; k += kWarpSize) dot += a(i, k) * a(j, k);
      dot = lane_sum(dot);
      if (lane_index() == 0) a(i, j) -= dot;
    }
    __syncthreads();
    if (j == a.size) return;
    const double root = sqrt(fmax(a(j, j), fmax(ridge, 1e-300)));
    __syncthreads();
    for (int i = j + thread_index(); i <= a.size; i += kExactThreads)
      a(i, j) = i == j ? root : a(i, j) / root;
  }
}

__device__ void substitute(const RowProblem& problem, Index row, const Bordered& a) {
  for (int j = a.size - 1; j >= 0; --j) {
    const double x = a(a.size, j) / a(j, j);
    if (thread_index() == 0)
      (j < problem.solved.factors ? problem.solved[row][j] : problem.solved_bias[row]) =
          static_cast<float>(x);
    for (int k = thread_index(); k < j; k += kExactThreads) a(a.size, k) -= x * a(j, k);
    __syncthreads();
  }
  for (int i = problem.solved.factors + thread_index(); i < problem.solved.stride; i += kExactThreads)
    problem.solved[row][i] = 0;
  if (thread_index() == 0) problem.results[row] = {static_cast<float>(a(a.size, a.size)), RowStatus::kSolved};
}

__device__ void descend(const RowProblem& problem, Index row, const Bordered& a) {
  __syncthreads();
  a.each([&](int i, int j) { a(j, i) = a(i, j); });
  __syncthreads();
  if (warp_index() > 0) return;
  const WarpInMemory team{{}, &a(a.size + 1, 0), a.size + 1};
  CoordinateDescent(team, {a.data, a.size + 1, &a(a.size, 0), a(a.size, a.size)}, problem).solve(row);
}

__global__ __launch_bounds__(kExactThreads) void solve_rows(const __grid_constant__ RowProblem problem,
                                                            Select rows, double* workspace, int size) {
  const Bordered a{workspace + blockIdx.x * Bordered::doubles_for(size), size};
  for (Offset next = blockIdx.x; next < problem.solved.count; next += gridDim.x) {
    const auto row = static_cast<Index>(next);
    if (rows == Select::kFailedRows && problem.results[row].status != RowStatus::kFailed) continue;
    accumulate(problem, row, a);
    if (problem.sweeps > 0) {
      descend(problem, row, a);
    } else {
      factorize(a, problem.terms[row].ridge);
      substitute(problem, row, a);
    }
    __syncthreads();
  }
}

}  // namespace

ExactWorkspace exact_workspace(Offset rows, int unknowns, Select select, int multiprocessors) {
  constexpr Offset kMostDoubles = Offset{1} << 26;
  // Every job's memory plan has room for a rescue, so a small job gets few blocks for it.
  constexpr Offset kRowsARescuer = 256;
  const Offset doubles = Bordered::doubles_for(unknowns);
  const Offset wanted = select == Select::kAllRows ? rows : ceil_div(rows, kRowsARescuer);
  const Offset blocks = std::min({wanted, Offset{multiprocessors} * 4, kMostDoubles / doubles});
  return {blocks, blocks * doubles};
}

void CudaBackend::solve_exactly(const RowProblem& problem, Select rows) {
  const int size = problem.solved.factors + (problem.biased() ? 1 : 0);
  const ExactWorkspace workspace = exact_workspace(problem.solved.count, size, rows, multiprocessors());
  launch("solving rows exactly", solve_rows, {workspace.blocks, kExactThreads}, queue(), problem, rows,
         scratch<double>(workspace.doubles), size);
}

}  // namespace halfstep::cuda
