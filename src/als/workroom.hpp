#pragma once

#include <array>

#include "device/backend.hpp"

namespace halfstep {

/// Room for one array at a time, whose sizes are all known beforehand. One that is larger than was planned,
/// as only a single very long row makes it, lies on the host.
class Room {
 public:
  void expect(Memory& memory, std::size_t bytes, bool as_planned) {
    Buffer<std::byte>& buffer = as_planned ? usual_ : spare_;
    if (bytes <= buffer.size()) return;
    buffer = {};
    buffer = Buffer<std::byte>(memory, bytes, as_planned ? Home::kDevice : Home::kHost);
  }
  [[nodiscard]] std::byte* take(std::size_t bytes) const {
    return bytes <= usual_.size() ? usual_.data() : spare_.data();
  }

 private:
  Buffer<std::byte> usual_;
  Buffer<std::byte> spare_;
};

/// The device memory that the two half-steps use in turn.
struct Workroom {
  /// Where a batch from the host stays while it is solved. One is solved while the next arrives and the last
  /// leaves.
  struct Bay {
    Buffer<std::byte> bytes;
    std::unique_ptr<CopyQueue> copies;
  };
  static constexpr std::size_t kBays = 3;

  std::array<Bay, kBays> bays;
  /// Of a batch: its rows in the eigenbasis or stretched, and their results.
  Buffer<float> turned;
  Buffer<RowResult> results;
  /// Their priors in the same coordinates, and then those of their biases.
  Buffer<float> priors;
  /// The two arrays of their Lag.
  Buffer<float> lags;
  /// With sharded tables: a batch's compact table, its biases, and the rows on their way to other ranks.
  Room fetched;
  Room fetched_biases;
  Room outgoing;
};

}  // namespace halfstep
