#pragma once

// The communicator seam. Every rank makes the same calls in the same order.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "halfstep/array.hpp"

namespace halfstep {

class Backend;

/// Bytes for each rank, or from each: rank r's are [offsets[r], offsets[r + 1]).
template <class Byte>
struct Parcels {
  Byte* data;
  std::span<const Offset> offsets;

  std::span<Byte> operator[](int rank) const { return {data + offsets[rank], data + offsets[rank + 1]}; }
};

/// Collectives in the memory of one back end, which must outlive it.
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  /// Starts Communicator::all_gather(), after the back end's operations so far and beside its later ones.
  virtual void start_all_gather(void* parts, std::size_t part_bytes) = 0;
  /// The same for all_to_all(), but that it leaves this rank's own parcel alone.
  virtual void start_all_to_all(Parcels<const std::byte> sent, Parcels<std::byte> received) = 0;
  /// Waits for those that were started. The ranks make no other call in between.
  virtual void finish() = 0;
};

/// Collective operations in the host's memory. It cuts them into pieces that its transport can take.
class Communicator {
 public:
  /// No message is longer than `piece_bytes`, which is at least 8.
  Communicator(int rank, int size, std::size_t piece_bytes)
      : rank_(rank), size_(size), piece_bytes_(piece_bytes) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// `parts` holds a part for each rank, with this rank's filled in. Fills in the others.
  void all_gather(void* parts, std::size_t part_bytes);
  /// Sums element by element. It takes no floats, whose sum would depend on the number of ranks.
  void all_reduce(std::span<std::int64_t> values);
  void all_to_all(Parcels<const std::byte> sent, Parcels<std::byte> received);
  void broadcast(std::span<std::byte> bytes, int root);
  /// Ends every rank. The only call that one rank makes alone.
  [[noreturn]] virtual void abort(int status) = 0;

  /// For a back end whose memory is the host's, or for any on one rank. It refers to this communicator.
  std::unique_ptr<Exchange> connect_hosts();
  /// For the calling thread's current GPU. Each result is apart from every other.
  virtual std::unique_ptr<Exchange> connect_gpus(Backend& backend, bool shared_by_ranks) = 0;

 private:
  class HostExchange;
  void start_all_gather(void* parts, std::size_t part_bytes);
  void start_all_to_all(Parcels<const std::byte> sent, Parcels<std::byte> received);
  void start_broadcast(std::span<std::byte> bytes, int root);

  // The transport. Each starts one piece, whose memory is in use until finish() returns.
  // Pieces between two ranks arrive in the order in which they were sent.
  virtual void gather_piece(std::byte* parts, std::size_t part_bytes) = 0;
  virtual void sum_piece(std::span<std::int64_t> values) = 0;
  virtual void broadcast_piece(std::span<std::byte> bytes, int root) = 0;
  virtual void send_piece(std::span<const std::byte> bytes, int to) = 0;
  virtual void receive_piece(std::span<std::byte> bytes, int from) = 0;
  /// `operation` is for the message, should they never finish.
  virtual void finish(const char* operation) = 0;

  int rank_;
  int size_;
  std::size_t piece_bytes_;
};

/// A job of this process alone.
std::shared_ptr<Communicator> single_rank();

}  // namespace halfstep
