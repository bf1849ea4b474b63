// Passes over a side's rows: drawing, publishing and summarising them.

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/simd.hpp"

namespace halfstep::cpu {

void CpuBackend::fill_normal(const Rows& rows, std::span<const std::uint64_t> keys, float deviation) {
  parallel_for(rows.count, kRowBlock, [&](Index row) {
    for (int i = 0; i < rows.stride; ++i) {
      rows[row][i] = i < rows.factors ? deviation * to_normal(draw(keys[row], i)) : 0;
    }
  });
}

void CpuBackend::publish(const Rows& rows, const Table& table, Index first) {
  parallel_copy(static_cast<float*>(table.data) + Offset{first} * rows.stride, rows.data,
                rows.elements() * sizeof(float));
}

RowSummary CpuBackend::summarize(const RowProblem& problem) {
  return parallel_sum<RowSummary>(problem.solved.count, kRowBlock, [&](Index row) {
    Packet squares{};
    for (int i = 0; i < problem.solved.stride; i += kLanes) {
      const Packet x = load_packet(problem.solved[row] + i);
      squares += x * x;
    }
    return RowSummary::of_row(add_lanes(squares), problem.biased() ? problem.solved_bias[row] : 0,
                              problem.terms[row].ridge, problem.results[row]);
  });
}

}  // namespace halfstep::cpu
