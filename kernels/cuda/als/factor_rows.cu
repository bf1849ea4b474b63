// Passes over a side's rows: drawing, publishing, gathering and summarising them.

#include <cuda_fp16.h>

#include "base/random.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

__global__ void draw_rows(Rows rows, const std::uint64_t* keys, float deviation, Draws draws) {
  const Offset i = global_thread();
  if (i >= rows.elements()) return;
  const Offset factor = i % rows.stride;
  const float x = factor < rows.factors ? deviation * to_normal(draw(keys[i / rows.stride], factor)) : 0;
  rows.data[i] = draws == Draws::kPositive ? fabsf(x) : x;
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

/// A thread a Word. The array may be on the host, where adjacent threads' reads cross the link together.
template <class Word>
__global__ void gather_rows(const Word* array, int row_words, const Index* rows, Offset words, Word* out) {
  const Offset i = global_thread();
  if (i < words) out[i] = array[Offset{rows[i / row_words]} * row_words + i % row_words];
}

constexpr int kSummaryThreads = 256;
constexpr int kSummaryBlocksAtOnce = 6;
constexpr int kLanesARow = 4;
constexpr int kRowsABlock = kSummaryThreads / kLanesARow;

/// Without the promise that they are apart, each number's load would wait for the store of the one before.
__device__ void add_to(RowSummary* __restrict__ sum, const RowSummary* __restrict__ more) { *sum += *more; }

/// Adds up the block's summaries, which are a power of two and in shared memory.
__device__ void write_total(RowSummary* parts, int count, RowSummary& total) {
  for (int half = count / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread_index() < half) add_to(parts + thread_index(), parts + thread_index() + half);
  }
  if (thread_index() == 0) total = parts[0];
}

/// Four lanes a row. Their summary is in shared memory, since its exact sums are indexed by a term's size.
__global__ __launch_bounds__(kSummaryThreads, kSummaryBlocksAtOnce) void summarize_rows(
    const __grid_constant__ RowProblem problem, RowSummary* of_blocks) {
  auto* parts = dynamic_shared<RowSummary>();
  RowSummary& own = parts[thread_index() / kLanesARow];
  const bool leads = thread_index() % kLanesARow == 0;
  if (leads) own = {};
  for (Offset first = Offset{blockIdx.x} * kRowsABlock; first < problem.solved.count;
       first += Offset{gridDim.x} * kRowsABlock) {
    const Offset row = first + thread_index() / kLanesARow;
    const bool real = row < problem.solved.count;
    float squares = 0;
    float largest = 0;
#pragma unroll 4
    for (int i = thread_index() % kLanesARow * 4; real && i < problem.solved.stride; i += kLanesARow * 4) {
      const float4 x = *reinterpret_cast<const float4*>(problem.solved[row] + i);
      squares += x.x * x.x + x.y * x.y + x.z * x.z + x.w * x.w;
      largest = fmaxf(largest, fmaxf(fmaxf(fabsf(x.x), fabsf(x.y)), fmaxf(fabsf(x.z), fabsf(x.w))));
    }
    squares = lane_sum<1, kLanesARow>(squares);
    for (int distance = 1; distance < kLanesARow; distance *= 2)
      largest = fmaxf(largest, from_partner(largest, distance));
    float lag_loss = 0;
    if (problem.lags()) {
      for (int i = thread_index() % kLanesARow; real && i < problem.solved.factors; i += kLanesARow)
        lag_loss += problem.lag_loss(row, i);
      lag_loss = lane_sum<1, kLanesARow>(lag_loss);
    }
    if (real && leads) own.add_row(problem, row, squares, largest, lag_loss);
  }
  write_total(parts, kRowsABlock, of_blocks[blockIdx.x]);
}

/// One block. It leaves the total in the first summary.
__global__ void add_summaries(RowSummary* summaries, int count) {
  RowSummary own;
  for (int i = thread_index(); i < count; i += kSummaryThreads) own += summaries[i];
  auto* parts = dynamic_shared<RowSummary>();
  parts[thread_index()] = own;
  write_total(parts, kSummaryThreads, summaries[0]);
}

}  // namespace

void CudaBackend::fill_normal(const Rows& rows, std::span<const std::uint64_t> keys, float deviation,
                              Draws draws) {
  launch("drawing the first factors", draw_rows, Grid::covering(rows.elements()), queue(), rows,
         Buffer<std::uint64_t>(*this, keys).data(), deviation, draws);
}

void CudaBackend::publish(const Rows& rows, const Table& table, Index first) {
  constexpr const char* kDoing = "writing the factor table";
  const Offset start = Offset{first} * rows.stride;
  if (table.storage == Storage::kFloat32)
    return copy(static_cast<float*>(table.data) + start, rows.data, rows.elements() * sizeof(float));
  launch(kDoing, narrow, Grid::covering(rows.elements() / 4), queue(),
         reinterpret_cast<const float4*>(rows.data), rows.elements() / 4, 1 / table.unit,
         static_cast<FourHalves*>(table.data) + start / 4);
}

void CudaBackend::gather(const void* array, std::size_t row_bytes, const Buffer<Index>& rows, void* out) {
  const auto in_words = [&]<class Word>(Word* words) {
    const auto row_words = static_cast<int>(row_bytes / sizeof(Word));
    const auto count = static_cast<Offset>(rows.size() * row_words);
    launch("gathering rows", gather_rows<Word>, Grid::covering(count), queue(),
           static_cast<const Word*>(array), row_words, rows.data(), count, words);
  };
  row_bytes == sizeof(float) ? in_words(static_cast<float*>(out)) : in_words(static_cast<uint4*>(out));
}

RowSummary CudaBackend::summarize(const RowProblem& problem) {
  constexpr const char* kDoing = "summarising rows";
  constexpr std::size_t kSharedBytes = sizeof(RowSummary) * kRowsABlock;
  const int blocks =
      std::clamp(ceil_div(problem.solved.count, kRowsABlock), 1, multiprocessors() * kSummaryBlocksAtOnce);
  auto* summaries = scratch<RowSummary>(blocks);
  launch(kDoing, summarize_rows, {blocks, kSummaryThreads, kSharedBytes}, queue(), problem, summaries);
  launch(kDoing, add_summaries, {1, kSummaryThreads, sizeof(RowSummary) * kSummaryThreads}, queue(),
         summaries, blocks);
  RowSummary total;
  download(&total, summaries, sizeof(total));
  return total;
}

}  // namespace halfstep::cuda
