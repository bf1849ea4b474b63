// Passes over a side's rows: drawing, publishing, gathering and summarising them.

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/simd.hpp"

namespace halfstep::cpu {

void CpuBackend::fill_normal(const Rows& rows, std::span<const std::uint64_t> keys, float deviation,
                             Draws draws) {
  parallel_for(rows.count, kRowBlock, [&](Index row) {
    for (int i = 0; i < rows.stride; ++i) {
      const float x = i < rows.factors ? deviation * to_normal(draw(keys[row], i)) : 0;
      rows[row][i] = draws == Draws::kPositive ? std::abs(x) : x;
    }
  });
}

void CpuBackend::publish(const Rows& rows, const Table& table, Index first) {
  parallel_copy(static_cast<float*>(table.data) + Offset{first} * rows.stride, rows.data,
                rows.elements() * sizeof(float));
}

void CpuBackend::gather(const void* array, std::size_t row_bytes, const Buffer<Index>& rows, void* out) {
  parallel_for(rows.size(), 4 * kRowBlock, [&](std::size_t i) {
    std::memcpy(static_cast<std::byte*>(out) + i * row_bytes,
                static_cast<const std::byte*>(array) + rows.data()[i] * row_bytes, row_bytes);
  });
}

RowSummary CpuBackend::summarize(const RowProblem& problem) {
  const Rows& rows = problem.solved;
  constexpr Offset kRows = 4 * kRowBlock;
  return parallel_sum<RowSummary>(ceil_div<Offset>(rows.count, kRows), 1, [&](Offset block) {
    RowSummary summary;
    vectorized([&] {
      for (Offset row = block * kRows; row < std::min<Offset>((block + 1) * kRows, rows.count); ++row) {
        Packet squares{};
        Packet sizes{};
        for (int i = 0; i < rows.stride; i += kLanes) {
          const Packet x = load_packet(rows[row] + i);
          squares += x * x;
          sizes = x > sizes ? x : -x > sizes ? -x : sizes;
        }
        float largest = 0;
        for (int lane = 0; lane < kLanes; ++lane) largest = sizes[lane] > largest ? sizes[lane] : largest;
        float lag_loss = 0;
        for (int i = 0; problem.lags() && i < rows.factors; ++i) lag_loss += problem.lag_loss(row, i);
        summary.add_row(problem, row, add_lanes(squares), largest, lag_loss);
      }
    });
    return summary;
  });
}

}  // namespace halfstep::cpu
