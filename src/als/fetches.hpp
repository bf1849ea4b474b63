#pragma once

// Who sends which rows to whom, to fill the compact tables of compact_tables.hpp.

#include "als/batches.hpp"

namespace halfstep {

/// What a part of a compact table is made of. Rows are given as those of their owner's shard.
struct Fetch {
  /// Its rows [received_at[r], received_at[r + 1]) are rank r's.
  std::vector<Offset> received_at;
  /// Those that are this rank's.
  Buffer<Index> own;
  /// Rank r gets sent[sent_at[r] .. sent_at[r + 1]) for its own table.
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
  /// The first rows of every batch's table, and each one's further rows.
  Fetch common;
  std::vector<Fetch> of_batch;
  /// The shard's columns, as rows of their batches' compact tables.
  Buffer<Index> columns;
};

}  // namespace halfstep
