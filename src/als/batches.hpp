#pragma once

// A half-step takes a shard's rows a batch at a time. Each row is solved as it would be in any other batch.

#include "als/plan.hpp"
#include "data/shard.hpp"

namespace halfstep {

/// A run of a shard's rows that the device solves at once.
struct RowRun {
  Index first = 0;
  Index rows = 0;
  /// The chunk that is whole once these are solved, if any.
  const Chunk* completes = nullptr;
};

/// A run of rows whose arrays are on the device together.
struct RowBatch {
  Index first = 0;
  Index rows = 0;
  /// They cover the batch, and are solved in this order.
  std::vector<RowRun> runs;
};

/// What a batch takes on the device: its entries, and its rows' offsets, terms, factors and biases.
std::size_t batch_bytes(Offset entries, Index rows, int stride);
/// Where the longest batch from `first` on ends, at `last` at most. It has at least one row, if there is any.
Index end_of_batch(const Shard& shard, Index first, Index last, int stride, const Plan& plan);

/// For a whole table. They complete the chunks in the order that every rank has.
std::vector<RowBatch> cut_into_batches(const Shard& shard, int stride, const Plan& plan);

}  // namespace halfstep
