#pragma once

#include <array>
#include <optional>

#include "als/shard.hpp"

namespace halfstep {

/// The tables of factors that every rank holds whole, and their exchange. Every rank makes every call.
///
/// A chunk of solved rows is sent while the next is being solved, so before the largest row of the side is
/// known. A 16-bit table is therefore written in the scale that the side needed a half-step earlier, and is
/// exchanged again in the rare case that the scale has changed. Overlap thus never changes a byte.
class FactorTables {
 public:
  /// The shards are prepared.
  FactorTables(Backend& backend, Communicator& ranks, Exchange& exchange, const Shard& users,
               const Shard& items, Storage storage, Feedback feedback);

  /// Starts sending a chunk of the side's rows to the other ranks.
  void send(const Shard& shard, const Chunk& chunk);
  /// Waits until what was sent has arrived.
  void wait() { exchange_.finish(); }
  /// Call it when rows change after they were sent.
  void forget() { sent_.reset(); }

  /// The side's table. `rows` are its rows in the basis that the table is to have.
  Table share(const Shard& shard, const Rows& rows);
  /// The side's table times a stride x stride rotation.
  Table share_rotated(const Shard& shard, const float* rotation);
  /// In the order of the table's rows. Null without biases.
  [[nodiscard]] const float* biases(Axis axis) const { return biases_.at(index_of(axis)).data(); }

 private:
  static std::size_t index_of(Axis axis) { return static_cast<std::size_t>(axis); }
  /// Where the side's rows arrive, in the scale that its summary calls for.
  [[nodiscard]] Table table_of(const Shard& shard) const;
  void send(const Shard& shard, const Rows& rows, const Chunk& chunk);

  Backend& backend_;
  Communicator& ranks_;
  Exchange& exchange_;
  Storage storage_;
  Feedback feedback_;
  /// One rank needs only the first. Several receive one side while the kernels read the other: explicit
  /// feedback has a table for each side, and implicit one for arrivals and one for their rotation.
  std::array<Buffer<std::byte>, 2> tables_;
  std::array<Buffer<float>, 2> biases_;
  /// The side and the unit of the table that was last sent.
  std::optional<std::pair<Axis, float>> sent_;
};

}  // namespace halfstep
