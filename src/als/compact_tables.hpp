#pragma once

// With sharded tables, a batch gets a compact table of just the fixed rows that it touches. This is the
// design of ALX (Mehta, Rendle, Krichene and Zhang 2021). The longest fixed rows are touched by most batches,
// so those are common to all the tables, as their first rows, and are fetched once a half-step.

#include "als/batches.hpp"
#include "base/bit_set.hpp"

namespace halfstep {

/// Fixed rows, as those of their owners' shards. Rank r has rows[starts[r] .. starts[r + 1]).
struct WantedRows {
  Array<Index> rows;
  std::vector<Offset> starts;
};

struct CompactBatch {
  Index end;
  /// Of its entries, as rows of its compact table.
  Array<Index> columns;
  /// The rows of that table which follow the common ones.
  WantedRows wanted;
};

/// Works out a shard's compact tables. It involves no other rank. All that it is given must outlive it.
class CompactTables {
 public:
  CompactTables(Backend& backend, const Shard& shard, const Dealing& fixed, int stride, const Plan& plan);

  [[nodiscard]] WantedRows common() const { return wanted(common_); }
  /// The longest batch from row `first` on that fits the plan, or else that row alone.
  [[nodiscard]] CompactBatch batch_from(Index first) const;

 private:
  [[nodiscard]] Offset addresses() const { return Offset{fixed_.shard_rows()} * fixed_.ranks; }
  /// Of the columns of the entries from `first` on.
  void read_addresses(Offset first, std::span<Index> addresses) const;
  void keep_longest(Offset most);
  [[nodiscard]] WantedRows wanted(const BitSet& addresses) const;

  Backend& backend_;
  const Shard& shard_;
  const Dealing& fixed_;
  int stride_;
  const Plan& plan_;
  BitSet common_;
  bool all_common_ = true;
};

}  // namespace halfstep
