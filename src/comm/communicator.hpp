#pragma once

// The communicator seam. Every rank makes the same calls in the same order.

#include <cstddef>
#include <span>

#include "halfstep/array.hpp"

namespace halfstep {

/// Bytes for each rank, or from each: rank r's are [offsets[r], offsets[r + 1]).
template <class Byte>
struct Parcels {
  Byte* data;
  std::span<const Offset> offsets;
};

class Communicator {
 public:
  Communicator(int rank, int size) : rank_(rank), size_(size) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// `blocks` holds a block for each rank, with this rank's filled in. Fills in the others.
  virtual void all_gather(void* blocks, std::size_t block_bytes) = 0;
  /// Starts the same in the memory of the back end, after its operations so far and beside its later ones.
  virtual void start_all_gather(void* blocks, std::size_t block_bytes) = 0;
  /// Waits for those that were started. No other call may come between.
  virtual void finish_all_gathers() = 0;
  /// Sums element by element.
  virtual void all_reduce(std::span<std::int64_t> values) = 0;
  virtual void all_to_all(Parcels<const std::byte> sent, Parcels<std::byte> received) = 0;
  virtual void broadcast(std::span<std::byte> bytes, int root) = 0;
  /// Ends every rank. The only call that one rank makes alone.
  [[noreturn]] virtual void abort(int status) = 0;

  /// From now on the back end's memory is the current GPU's, and `stream` orders its operations.
  virtual void attach_gpu(void* stream, bool shared_by_ranks) = 0;
  /// Undoes attach_gpu, if it was called, before the stream is destroyed.
  virtual void detach_gpu() noexcept = 0;

 private:
  int rank_;
  int size_;
};

}  // namespace halfstep
