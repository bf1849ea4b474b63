#include "tests/support/thread_ranks.hpp"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <ranges>
#include <thread>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "device/backend.hpp"

namespace halfstep::test {
namespace {

using Bytes = std::vector<std::byte>;

/// A queue of messages for each sender and receiver.
class Post {
 public:
  void send(int from, int to, std::span<const std::byte> bytes) {
    const std::scoped_lock turn(lock_);
    queues_[{from, to}].emplace_back(bytes.begin(), bytes.end());
    changed_.notify_all();
  }

  void receive(int from, int to, std::span<std::byte> bytes) {
    std::unique_lock turn(lock_);
    std::deque<Bytes>& queue = queues_[{from, to}];
    changed_.wait_for(turn, std::chrono::minutes(2), [&] { return !queue.empty() || first_error; });
    if (queue.empty()) fail("rank {} waits in vain for rank {}", to, from);
    if (queue.front().size() != bytes.size())
      fail("rank {} expects {} bytes, and rank {} sent {}", to, bytes.size(), from, queue.front().size());
    std::ranges::copy(queue.front(), bytes.begin());
    queue.pop_front();
  }

  /// Wakes the ranks that wait for the one which has failed.
  void report(const std::exception_ptr& error) {
    const std::scoped_lock turn(lock_);
    if (!first_error) first_error = error;
    changed_.notify_all();
  }

  std::exception_ptr first_error;

 private:
  std::mutex lock_;
  std::condition_variable changed_;
  std::map<std::pair<int, int>, std::deque<Bytes>> queues_;
};

/// Takes a GPU's parts through the host.
class StagedExchange final : public Exchange {
 public:
  StagedExchange(Communicator& ranks, Backend& backend) : ranks_(ranks), backend_(backend) {}

  void start_all_gather(void* parts, std::size_t part_bytes) override {
    started_.emplace_back(parts, part_bytes);
  }

  void start_all_to_all(Parcels<const std::byte> sent, Parcels<std::byte> received) override {
    std::vector<Offset> sent_at{0};
    Array<std::byte> host;
    for (int peer = 0; peer < ranks_.size(); ++peer) {
      const std::size_t bytes = peer == ranks_.rank() ? 0 : sent[peer].size();
      host.resize(host.size() + bytes);
      if (bytes > 0) backend_.download(&host[sent_at.back()], sent[peer].data(), bytes);
      sent_at.push_back(std::ssize(host));
    }
    host = exchange(ranks_, std::move(host), sent_at);
    for (std::size_t at = 0; const int peer : std::views::iota(0, ranks_.size())) {
      const std::size_t bytes = peer == ranks_.rank() ? 0 : received[peer].size();
      backend_.upload(received[peer].data(), host.data() + std::exchange(at, at + bytes), bytes);
    }
  }

  void finish() override {
    for (const auto& [parts, part_bytes] : std::exchange(started_, {})) {
      Bytes host(part_bytes * ranks_.size());
      backend_.download(host.data(), parts, host.size());
      ranks_.all_gather(host.data(), part_bytes);
      backend_.upload(parts, host.data(), host.size());
    }
  }

 private:
  Communicator& ranks_;
  Backend& backend_;
  std::vector<std::pair<void*, std::size_t>> started_;
};

class ThreadRank final : public Communicator {
 public:
  ThreadRank(Post& post, int rank, int size, std::size_t piece_bytes)
      : Communicator(rank, size, piece_bytes), post_(post), longest_(piece_bytes) {}

  [[noreturn]] void abort(int status) override { fail("rank {} aborted with status {}", rank(), status); }
  std::unique_ptr<Exchange> connect_gpus(Backend& backend, bool /*shared_by_ranks*/) override {
    return std::make_unique<StagedExchange>(*this, backend);
  }

 private:
  void gather_piece(std::byte* parts, std::size_t part_bytes) override {
    for (int root = 0; root < size(); ++root) broadcast_piece({parts + root * part_bytes, part_bytes}, root);
  }

  void sum_piece(std::span<std::int64_t> values) override {
    for (int peer = 0; peer < size(); ++peer) {
      if (peer == rank()) continue;
      send_piece(std::as_bytes(values), peer);
      receipts_.emplace_back([this, values, peer] {
        std::vector<std::int64_t> more(values.size());
        post_.receive(peer, rank(), std::as_writable_bytes(std::span(more)));
        std::ranges::transform(values, more, values.begin(), std::plus());
      });
    }
  }

  void broadcast_piece(std::span<std::byte> bytes, int root) override {
    if (root != rank()) return receive_piece(bytes, root);
    for (int peer = 0; peer < size(); ++peer) {
      if (peer != root) send_piece(bytes, peer);
    }
  }

  void send_piece(std::span<const std::byte> bytes, int to) override {
    if (bytes.size() > longest_) fail("a message has {} bytes, and the limit is {}", bytes.size(), longest_);
    sends_.emplace_back([this, bytes, to] { post_.send(rank(), to, bytes); });
  }

  void receive_piece(std::span<std::byte> bytes, int from) override {
    receipts_.emplace_back([this, bytes, from] { post_.receive(from, rank(), bytes); });
  }

  void finish(const char* /*operation*/) override {
    for (const auto& send : std::exchange(sends_, {})) send();
    for (const auto& receive : std::exchange(receipts_, {})) receive();
  }

  Post& post_;
  std::size_t longest_;
  std::vector<std::function<void()>> sends_;
  std::vector<std::function<void()>> receipts_;
};

}  // namespace

void on_ranks(int count, const std::function<void(const std::shared_ptr<Communicator>&)>& body,
              std::size_t piece_bytes) {
  Post post;
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] {
      try {
        body(std::make_shared<ThreadRank>(post, rank, count, piece_bytes));
      } catch (...) {
        post.report(std::current_exception());
      }
    });
  }
  threads.clear();
  if (post.first_error) std::rethrow_exception(post.first_error);
}

}  // namespace halfstep::test
