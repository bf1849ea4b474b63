#pragma once

#include "device/buffer.hpp"
#include "halfstep/context.hpp"

namespace halfstep {

/// Where a job's arrays live, and how much of them the device takes at a time. The default has all there.
struct Plan {
  Placement placement = Placement::kResident;
  /// Of a rank's entries and float32 factors.
  Home rows = Home::kDevice;
  /// The most bytes of those in a batch.
  std::size_t batch_bytes = SIZE_MAX;
  /// With sharded tables: the most rows of the fixed side that a batch may touch,
  Offset fetched_rows = 0;
  /// and the size up to which a rank's part of a table stays on the device though its rows do not.
  std::size_t small_bytes = 0;

  [[nodiscard]] bool sharded() const { return placement == Placement::kSharded; }
  /// Of the fetched rows, if a shard touches more than those, so many may be common to all its batches.
  [[nodiscard]] Offset most_common_rows() const { return fetched_rows * 4 / 5; }
  [[nodiscard]] Home home_of_table(std::size_t bytes) const {
    return sharded() && bytes > small_bytes ? rows : Home::kDevice;
  }
};

}  // namespace halfstep
