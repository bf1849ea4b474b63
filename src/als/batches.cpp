#include "als/batches.hpp"

#include <ranges>

namespace halfstep {

std::size_t batch_bytes(Offset entries, Index rows, int stride) {
  return entries * (sizeof(Index) + sizeof(float)) +
         rows * (sizeof(Offset) + sizeof(RowTerms) + (stride + 1) * sizeof(float));
}

Index end_of_batch(const Shard& shard, Index first, Index last, int stride, const Plan& plan) {
  const auto fits = [&](Index row) {
    return row == first || batch_bytes(shard.offsets[row + 1] - shard.offsets[first], row + 1 - first,
                                       stride) <= plan.batch_bytes;
  };
  const auto rows = std::views::iota(first, last);
  return first + static_cast<Index>(std::ranges::partition_point(rows, fits) - rows.begin());
}

std::vector<RowBatch> cut_into_batches(const Shard& shard, int stride, const Plan& plan) {
  std::vector<RowBatch> batches;
  if (plan.placement == Placement::kResident) {
    RowBatch& whole = batches.emplace_back(RowBatch{0, shard.layout.own_count()});
    for (const Chunk& chunk : shard.layout.chunks()) whole.runs.push_back({chunk.first, chunk.own, &chunk});
    return batches;
  }
  for (const Chunk& chunk : shard.layout.chunks()) {
    Index first = chunk.first;
    do {
      const Index end = end_of_batch(shard, first, chunk.first + chunk.own, stride, plan);
      batches.push_back({first, end - first, {{first, end - first}}});
      first = end;
    } while (first < chunk.first + chunk.own);
    batches.back().runs.back().completes = &chunk;
  }
  return batches;
}

}  // namespace halfstep
