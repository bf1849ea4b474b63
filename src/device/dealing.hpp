#pragma once

#include "base/portable.hpp"
#include "halfstep/array.hpp"

namespace halfstep {

/// The arithmetic of how a side's positions are dealt to the ranks. data/layout.hpp draws it.
struct Dealing {
  static constexpr int kMostChunks = 4;

  int ranks = 1;
  /// Chunk c has the rows [cuts[c], cuts[c + 1]) of every shard. The last cut is repeated to the end.
  Index cuts[kMostChunks + 1] = {};

  /// The rows of the longest shard.
  [[nodiscard]] HALFSTEP_SHARED Index shard_rows() const { return cuts[kMostChunks]; }
  [[nodiscard]] HALFSTEP_SHARED Index shard_row_of(Index position) const { return position / ranks; }
  [[nodiscard]] HALFSTEP_SHARED int owner_of(Index position) const {
    const int turn = position % ranks;
    return shard_row_of(position) % 2 == 0 ? turn : ranks - 1 - turn;
  }

  [[nodiscard]] HALFSTEP_SHARED Index slot_of(Index position) const {
    const Index row = shard_row_of(position);
    int chunk = 0;
    while (cuts[chunk + 1] <= row) ++chunk;
    return cuts[chunk] * ranks + owner_of(position) * (cuts[chunk + 1] - cuts[chunk]) + row - cuts[chunk];
  }

  [[nodiscard]] HALFSTEP_SHARED Index position_of(int owner, Index shard_row) const {
    return shard_row * ranks + (shard_row % 2 == 0 ? owner : ranks - 1 - owner);
  }

  /// Where a slot's row would lie if the shards were one after another: owner * shard_rows() + its row there.
  [[nodiscard]] HALFSTEP_SHARED Index address_of(Index slot) const {
    if (cuts[1] == shard_rows()) return slot;
    int chunk = 0;
    while (cuts[chunk + 1] * ranks <= slot) ++chunk;
    const Index size = cuts[chunk + 1] - cuts[chunk];
    const Index within = slot - cuts[chunk] * ranks;
    return within / size * shard_rows() + cuts[chunk] + within % size;
  }
};

}  // namespace halfstep
