// Runs the product's own training loop as one rank of many, with the other ranks left out.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "als/als.hpp"
#include "base/fail.hpp"
#include "device/cuda/runtime.hpp"
#include "measurements.hpp"

namespace halfstep::bench {
namespace {

constexpr const char* kDoing = "timing a shard";

/// Stands in for a job's other ranks, as if each held what this one holds. It notes when each all-gather of
/// factors could start, and moves nothing unless `fills_tables`.
class AbsentRanks final : public Communicator {
 public:
  AbsentRanks(int rank, int size, void* stream)
      : Communicator(rank, size), stream_(static_cast<cudaStream_t>(stream)) {}

  void all_gather(void* blocks, std::size_t bytes) override {
    each_other(blocks, bytes, [&](void* to, const void* from) { std::memcpy(to, from, bytes); });
  }
  void start_all_gather(void* blocks, std::size_t bytes) override {
    if (fills_tables) {
      each_other(blocks, bytes, [&](void* to, const void* from) {
        cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_), kDoing);
      });
    }
    marks_.emplace_back(now(), bytes * (size() - 1));
  }
  void finish_all_gathers() override { marks_.emplace_back(now(), 0); }
  void all_reduce(std::span<std::int64_t> values) override {
    for (std::int64_t& value : values) value *= size();
  }
  void all_to_all(Parcels<const std::byte> sent, Parcels<std::byte> received) override {
    std::fill_n(received.data, received.offsets[rank()], std::byte{});
    parallel_copy(received.data + received.offsets[rank()], sent.data + sent.offsets[rank()],
                  sent.offsets[rank() + 1] - sent.offsets[rank()]);
    std::fill(received.data + received.offsets[rank() + 1], received.data + received.offsets.back(),
              std::byte{});
  }
  void broadcast(std::span<std::byte> /*bytes*/, int /*root*/) override {}
  [[noreturn]] void abort(int status) override { std::_Exit(status); }
  void attach_gpu(void* /*stream*/, bool /*shared_by_ranks*/) override {}
  void detach_gpu() noexcept override {}

  /// [milliseconds, bytes received] of each all-gather since the last call, with 0 bytes for each wait.
  std::string take_timeline() {
    cuda::check(cudaStreamSynchronize(stream_), kDoing);
    std::vector<std::string> pairs;
    for (const auto& [event, bytes] : marks_) {
      float ms = 0;
      cuda::check(cudaEventElapsedTime(&ms, marks_[0].first.get(), event.get()), kDoing);
      pairs.push_back(fmt::format("[{:.4f}, {}]", ms, bytes));
    }
    marks_.clear();
    return fmt::format("[{}]", fmt::join(pairs, ", "));
  }

  [[nodiscard]] std::size_t marks() const { return marks_.size(); }

  bool fills_tables = true;

 private:
  template <class Copy>
  void each_other(void* blocks, std::size_t bytes, const Copy& copy) const {
    auto* all = static_cast<std::byte*>(blocks);
    for (int other = 0; other < size(); ++other) {
      if (other != rank()) copy(all + other * bytes, all + rank() * bytes);
    }
  }

  [[nodiscard]] cuda::Event now() const {
    cuda::Event event = cuda::make_event(cudaEventDefault);
    cuda::check(cudaEventRecord(event.get(), stream_), kDoing);
    return event;
  }

  cudaStream_t stream_;
  std::vector<std::pair<cuda::Event, std::size_t>> marks_;
};

/// Leaves `part` with the entries of the rank's users and of its items.
void keep_entries_of(int rank, const Layout& users, const Layout& items, const Ratings& all, Ratings& part) {
  std::vector<std::uint8_t> own_item(items.slot_of.size());
  for (std::size_t item = 0; item < own_item.size(); ++item)
    own_item[item] = items.slot_of[item] / items.block == rank ? 1 : 0;
  const auto each_kept = [&](Index user, const auto& keep) {
    const bool own_user = users.slot_of[user] / users.block == rank;
    for (Offset i = all.offsets[user]; i < all.offsets[user + 1]; ++i) {
      if (own_user || own_item[all.columns[i]] != 0) keep(i);
    }
  };
  parallel_for(all.own_users(), kRowBlock, [&](Index user) {
    Offset count = 0;
    each_kept(user, [&](Offset /*entry*/) { ++count; });
    part.offsets[user + 1] = count;
  });
  std::partial_sum(part.offsets.begin(), part.offsets.end(), part.offsets.begin());
  part.columns.resize(part.offsets.back());
  part.values.resize(part.offsets.back());
  parallel_for(all.own_users(), kRowBlock, [&](Index user) {
    Offset place = part.offsets[user];
    each_kept(user, [&](Offset i) {
      part.columns[place] = all.columns[i];
      part.values[place++] = all.values[i];
    });
  });
}

}  // namespace

std::string measure_shards(const Ratings& ratings, const TrainOptions& options, int ranks) {
  Context gpu({.device = Device::kCuda});
  const Layout users(ratings.user_counts, 0, ranks);
  const Layout items(ratings.item_counts, 0, ranks);
  Ratings part = ratings;
  std::vector<std::string> shards;
  for (int rank = 0; rank < ranks; ++rank) {
    keep_entries_of(rank, users, items, ratings, part);
    AbsentRanks job(rank, ranks, gpu.backend().stream());
    Als als(gpu, job, part, options);
    // An iteration in which the scale of a table changed has sent that twice, and the other ranks' rows must
    // then be filled in at the new scale. Neither is timed.
    const std::size_t marks = (users.chunks.size() + items.chunks.size()) * (options.bias ? 2 : 1) + 2;
    std::vector<std::pair<double, std::string>> runs;
    for (int number = 0; runs.size() <= kIterations; ++number) {
      if (number == 30 * kIterations) fail("the scale of the tables does not settle");
      const double seconds = als.iterate().seconds;
      const bool sent_once = job.marks() == marks;
      std::string timeline = job.take_timeline();
      if (sent_once && !job.fills_tables) runs.emplace_back(seconds, std::move(timeline));
      job.fills_tables = number < 5 || !sent_once;
    }
    std::ranges::sort(runs);
    const auto& [seconds, timeline] = runs[kIterations / 2];
    shards.push_back(fmt::format(R"({{"ms": {:.4f}, "timeline": {}}})", seconds * 1e3, timeline));
  }
  return fmt::format(R"("shards": [{}])", fmt::join(shards, ", "));
}

}  // namespace halfstep::bench
