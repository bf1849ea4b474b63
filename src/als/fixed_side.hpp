#pragma once

#include <optional>

#include "als/eigenbasis.hpp"

namespace halfstep {

/// What a half-step reads of the side that it holds fixed. Rows are in the order of their slots.
struct FixedView {
  Table table;
  /// Null without biases.
  const float* bias;
  float largest_bias;
  /// The table is in this basis. Null for explicit feedback.
  const Eigenbasis* basis;
};

/// A side as the other side's half-step needs it: the table of all ranks' factors. Every rank makes every
/// call.
///
/// A chunk of solved rows can be sent while the next is being solved, so before the largest row of the side
/// is known. A 16-bit table is therefore written in the scale that the side needed a half-step earlier, and
/// is exchanged again in the rare case that the scale has changed. Sending early thus never changes a byte.
class FixedSide {
 public:
  /// `precision` is resolved: mixed means a 16-bit table. All that it is given must outlive it.
  FixedSide(Backend& backend, Communicator& ranks, Exchange& exchange, const Factors& factors,
            Feedback feedback, Precision precision);

  /// Starts sending a chunk that has just been solved. Send all or none, and then finish the exchange.
  void send(const Chunk& chunk);
  /// Call it when the factors change in any other way.
  void forget() { sent_unit_.reset(); }

  /// Exchanges what has not been sent. The result holds until the factors change.
  FixedView prepare();

 private:
  /// In the scale that the factors' summary calls for.
  [[nodiscard]] Table table() const;
  void send(const Rows& own, const Table& table, const Chunk& chunk);

  Backend& backend_;
  Communicator& ranks_;
  Exchange& exchange_;
  const Factors& factors_;
  Storage storage_;
  Buffer<std::byte> table_;
  Buffer<float> biases_;
  std::optional<Eigenbasis> basis_;
  /// The table's unit, while it holds the factors as they were sent.
  std::optional<float> sent_unit_;
};

}  // namespace halfstep
