#pragma once

#include "als/plan.hpp"
#include "halfstep/array.hpp"

namespace halfstep {

struct JobSize {
  Offset users;
  Offset items;
  Offset entries;
  /// The length of the lists of validation, or 0 without any.
  Offset validated = 0;
  /// Rows of the data that merging took away: repeated pairs, and zeros.
  Offset merged_away = 0;
  /// How many other models' items every rank holds whole at once.
  Offset older_models = 0;
  /// Over the sides that have features: their rows, their features, and the entries of F.
  Offset described_rows = 0;
  Offset features = 0;
  Offset feature_entries = 0;
  /// The text of all users' ids, and of all items'.
  Offset user_id_bytes = 0;
  Offset item_id_bytes = 0;
};

/// What the host of each of `ranks` ranks must hold to read and merge its share of the data's rows.
double bytes_to_merge(Offset rows, Offset ranks, Device device);

/// Bounds on the bytes that a rank holds at any one time.
struct Needs {
  /// While training, without the room for batches.
  double device;
  /// While sorting all of a shard at once. With less room, it is sorted in runs.
  double sorting;
  /// On the CPU back end, this includes the rest.
  double host;
};

/// One of `ranks` ranks' share of a job, if the entries divide evenly.
class RankShare {
 public:
  /// A projection may name another `device` than the context's, whose scratch space then stands in for its
  /// own.
  RankShare(Context& context, const JobSize& size, const TrainOptions& resolved, Offset ranks,
            Device device = Device::kAuto);

  /// Only the plan's placement and home count.
  [[nodiscard]] Needs needs(const Plan& plan) const;
  /// Fills in the rest of the plan, so that its batches use what is left of `device_bytes`.
  void size_batches(double device_bytes, Plan& plan) const;

 private:
  [[nodiscard]] double rows() const { return users_ + items_; }
  [[nodiscard]] double bias_bytes() const { return options_.bias ? sizeof(float) : 0; }
  [[nodiscard]] double room_on_cpu() const;
  /// Of the larger side that may_lag(), if any does.
  [[nodiscard]] double lagging_rows() const;

  Context& context_;
  Device device_;
  JobSize size_;
  TrainOptions options_;
  double ranks_;
  double entries_;
  double users_;
  double items_;
  /// Of one row: its float32 factors, and what a table has of it with its bias.
  double factor_bytes_;
  double table_bytes_;
};

}  // namespace halfstep
