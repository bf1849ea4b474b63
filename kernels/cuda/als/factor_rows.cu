// Passes over a side's rows: drawing, publishing and summarising them.

#include <cuda_fp16.h>

#include "base/random.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

__global__ void draw_rows(Rows rows, const std::uint64_t* keys, float deviation) {
  const Offset i = global_thread();
  if (i >= rows.elements()) return;
  const Offset factor = i % rows.stride;
  rows.data[i] = factor < rows.factors ? deviation * to_normal(draw(keys[i / rows.stride], factor)) : 0;
}

struct alignas(8) FourHalves {
  __half2 low, high;
};

__global__ void narrow(const float4* from, Offset count, float scale, FourHalves* to) {
  const Offset i = global_thread();
  if (i >= count) return;
  const float4 x = __ldcs(from + i);
  to[i] = {__floats2half2_rn(scale * x.x, scale * x.y), __floats2half2_rn(scale * x.z, scale * x.w)};
}

constexpr int kSummaryThreads = 256;
constexpr int kLanesARow = 4;
constexpr int kRowsABlock = kSummaryThreads / kLanesARow;

/// Four lanes a row. The grid is fixed, so every sum has a fixed order.
__global__ __launch_bounds__(kSummaryThreads) void summarize_rows(const __grid_constant__ RowProblem problem,
                                                                  RowSummary* of_blocks) {
  RowSummary own;
  for (Offset first = Offset{blockIdx.x} * kRowsABlock; first < problem.solved.count;
       first += Offset{gridDim.x} * kRowsABlock) {
    const Offset row = first + thread_index() / kLanesARow;
    const bool real = row < problem.solved.count;
    float squares = 0;
#pragma unroll 4
    for (int i = thread_index() % kLanesARow * 4; real && i < problem.solved.stride; i += kLanesARow * 4) {
      const float4 x = *reinterpret_cast<const float4*>(problem.solved[row] + i);
      squares += x.x * x.x + x.y * x.y + x.z * x.z + x.w * x.w;
    }
    squares = lane_sum<1, kLanesARow>(squares);
    if (real && thread_index() % kLanesARow == 0) {
      own += RowSummary::of_row(squares, problem.biased() ? problem.solved_bias[row] : 0,
                                problem.terms[row].ridge, problem.results[row]);
    }
  }

  auto* parts = dynamic_shared<RowSummary>();
  if (thread_index() % kLanesARow == 0) parts[thread_index() / kLanesARow] = own;
  for (int half = kRowsABlock / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread_index() < half) parts[thread_index()] += parts[thread_index() + half];
  }
  if (thread_index() == 0) of_blocks[blockIdx.x] = parts[0];
}

}  // namespace

void CudaBackend::fill_normal(const Rows& rows, std::span<const std::uint64_t> keys, float deviation) {
  launch("drawing the first factors", draw_rows, Grid::covering(rows.elements()), queue(), rows,
         Buffer<std::uint64_t>(*this, keys).data(), deviation);
}

void CudaBackend::publish(const Rows& rows, const Table& table, Index first) {
  constexpr const char* kDoing = "writing the factor table";
  const Offset start = Offset{first} * rows.stride;
  if (table.storage == Storage::kFloat32) {
    check(cudaMemcpyAsync(static_cast<float*>(table.data) + start, rows.data, rows.elements() * sizeof(float),
                          cudaMemcpyDeviceToDevice, queue()),
          kDoing);
    return;
  }
  launch(kDoing, narrow, Grid::covering(rows.elements() / 4), queue(),
         reinterpret_cast<const float4*>(rows.data), rows.elements() / 4, 1 / table.unit,
         static_cast<FourHalves*>(table.data) + start / 4);
}

RowSummary CudaBackend::summarize(const RowProblem& problem) {
  std::vector<RowSummary> parts(
      std::clamp(ceil_div(problem.solved.count, kRowsABlock), 1, multiprocessors() * 6));
  auto* on_gpu = scratch<RowSummary>(parts.size());
  launch("summarising rows", summarize_rows,
         {std::ssize(parts), kSummaryThreads, sizeof(RowSummary) * kRowsABlock}, queue(), problem, on_gpu);
  download(parts.data(), on_gpu, parts.size() * sizeof(RowSummary));
  RowSummary total;
  for (const RowSummary& part : parts) total += part;
  return total;
}

}  // namespace halfstep::cuda
