#include "comm/communicator.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/parallel.hpp"

namespace halfstep {
namespace {

template <class T, class Start>
void in_pieces(std::span<T> whole, std::size_t piece_bytes, const Start& start) {
  const std::size_t most = piece_bytes / sizeof(T);
  for (std::size_t at = 0; at < whole.size(); at += most)
    start(whole.subspan(at, std::min(most, whole.size() - at)));
}

/// With no other rank, every operation is done as soon as it starts.
class SingleRank final : public Communicator {
 public:
  SingleRank() : Communicator(0, 1, SIZE_MAX) {}

  [[noreturn]] void abort(int status) override { std::_Exit(status); }
  std::unique_ptr<Exchange> connect_gpus(Backend& /*backend*/, bool /*shared_by_ranks*/) override {
    return connect_hosts();
  }

 private:
  void gather_piece(std::byte* /*parts*/, std::size_t /*part_bytes*/) override {}
  void sum_piece(std::span<std::int64_t> /*values*/) override {}
  void broadcast_piece(std::span<std::byte> /*bytes*/, int /*root*/) override {}
  void send_piece(std::span<const std::byte> /*bytes*/, int /*to*/) override {}
  void receive_piece(std::span<std::byte> /*bytes*/, int /*from*/) override {}
  void finish(const char* /*operation*/) override {}
};

}  // namespace

class Communicator::HostExchange final : public Exchange {
 public:
  explicit HostExchange(Communicator& ranks) : ranks_(ranks) {}

  void start_all_gather(void* parts, std::size_t part_bytes) override {
    ranks_.start_all_gather(parts, part_bytes);
  }
  void start_all_to_all(Parcels<const std::byte> sent, Parcels<std::byte> received) override {
    ranks_.start_all_to_all(sent, received);
  }
  void finish() override { ranks_.finish("exchange of factors"); }

 private:
  Communicator& ranks_;
};

void Communicator::all_gather(void* parts, std::size_t part_bytes) {
  start_all_gather(parts, part_bytes);
  finish("all-gather");
}

void Communicator::all_reduce(std::span<std::int64_t> values) {
  in_pieces(values, piece_bytes_, [&](auto piece) { sum_piece(piece); });
  finish("all-reduce");
}

void Communicator::all_to_all(Parcels<const std::byte> sent, Parcels<std::byte> received) {
  start_all_to_all(sent, received);
  finish("all-to-all");
  parallel_copy(received[rank_].data(), sent[rank_].data(), sent[rank_].size());
}

void Communicator::broadcast(std::span<std::byte> bytes, int root) {
  start_broadcast(bytes, root);
  finish("broadcast");
}

std::unique_ptr<Exchange> Communicator::connect_hosts() { return std::make_unique<HostExchange>(*this); }

void Communicator::start_all_gather(void* parts, std::size_t part_bytes) {
  auto* bytes = static_cast<std::byte*>(parts);
  if (part_bytes <= piece_bytes_) return gather_piece(bytes, part_bytes);
  // The pieces of the parts would not be adjacent, as a transport's all-gather needs.
  for (int root = 0; root < size_; ++root) start_broadcast({bytes + root * part_bytes, part_bytes}, root);
}

void Communicator::start_all_to_all(Parcels<const std::byte> sent, Parcels<std::byte> received) {
  for (int peer = 0; peer < size_; ++peer) {
    if (peer == rank_) continue;
    in_pieces(received[peer], piece_bytes_, [&](auto piece) { receive_piece(piece, peer); });
    in_pieces(sent[peer], piece_bytes_, [&](auto piece) { send_piece(piece, peer); });
  }
}

void Communicator::start_broadcast(std::span<std::byte> bytes, int root) {
  in_pieces(bytes, piece_bytes_, [&](auto piece) { broadcast_piece(piece, root); });
}

std::shared_ptr<Communicator> single_rank() { return std::make_shared<SingleRank>(); }

}  // namespace halfstep
