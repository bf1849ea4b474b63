#pragma once

// With sharded tables, a batch gets a compact table of just the fixed rows that it touches, from their
// owners. This is the design of ALX (Mehta, Rendle, Krichene and Zhang 2021).

#include "als/batches.hpp"

namespace halfstep {

/// What one batch's compact table is made of. Rows are given as those of their owner's shard.
struct Fetch {
  /// The compact table's rows [received_at[r], received_at[r + 1]) are rank r's.
  std::vector<Offset> received_at;
  /// Those that are this rank's.
  Buffer<Index> own;
  /// Rank r gets sent[sent_at[r] .. sent_at[r + 1]) for its own batch.
  Buffer<Index> sent;
  std::vector<Offset> sent_at;

  [[nodiscard]] Offset rows() const { return received_at.back(); }
};

/// A shard's batches, each with its Fetch. Every rank has equally many, so some may be empty.
struct Fetches {
  /// Every rank calls it.
  static Fetches plan(Backend& backend, Communicator& ranks, const Shard& shard, const Dealing& fixed,
                      int stride, const Plan& plan);

  /// Of other ranks, in a half-step.
  [[nodiscard]] Offset received_rows() const;

  std::vector<RowBatch> batches;
  std::vector<Fetch> of_batch;
  /// The shard's columns, as rows of their batches' compact tables.
  Buffer<Index> columns;
};

/// One step of that plan, which involves no other rank.
struct CompactBatch {
  /// The longest batch from row `first` on that fits the plan, or else that row alone.
  CompactBatch(Backend& backend, const Shard& shard, Index first, const Dealing& fixed, int stride,
               const Plan& plan);

  Index end;
  /// As in Fetches and Fetch. `wanted` has the compact table's rows.
  Array<Index> columns;
  Array<Index> wanted;
  std::vector<Offset> received_at;
};

}  // namespace halfstep
