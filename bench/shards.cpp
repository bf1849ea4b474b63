// Runs the product's own training loop as one rank of many, with the other ranks left out.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "als/als.hpp"
#include "als/compact_tables.hpp"
#include "als/memory_needs.hpp"
#include "base/bucket.hpp"
#include "base/fail.hpp"
#include "device/cuda/runtime.hpp"
#include "measurements.hpp"

namespace halfstep::bench {
namespace {

constexpr const char* kDoing = "timing a shard";

/// Stands in for a job's other ranks, as if each held what this one holds.
class AbsentRanks final : public Communicator {
 public:
  AbsentRanks(int rank, int size) : Communicator(rank, size, SIZE_MAX) {}

  [[noreturn]] void abort(int status) override { std::_Exit(status); }
  std::unique_ptr<Exchange> connect_gpus(Backend& /*backend*/, bool /*shared_by_ranks*/) override {
    fail(kNoPeers);
  }

 private:
  static constexpr const char* kNoPeers = "an absent rank cannot be reached";

  void gather_piece(std::byte* parts, std::size_t bytes) override {
    for (int other = 0; other < size(); ++other)
      std::memmove(parts + other * bytes, parts + rank() * bytes, bytes);
  }
  void sum_piece(std::span<std::int64_t> values) override {
    for (std::int64_t& value : values) value *= size();
  }
  void broadcast_piece(std::span<std::byte> /*bytes*/, int /*root*/) override {}
  void send_piece(std::span<const std::byte> /*bytes*/, int /*to*/) override { fail(kNoPeers); }
  void receive_piece(std::span<std::byte> /*bytes*/, int /*from*/) override { fail(kNoPeers); }
  void finish(const char* /*operation*/) override {}
};

/// Notes when each all-gather of factors could start, and moves nothing unless `fills_tables`.
class TimedExchange final : public Exchange {
 public:
  TimedExchange(const Communicator& ranks, void* stream)
      : ranks_(ranks), stream_(static_cast<cudaStream_t>(stream)) {}

  void start_all_gather(void* parts, std::size_t bytes) override {
    auto* all = static_cast<std::byte*>(parts);
    for (int other = 0; fills_tables && other < ranks_.size(); ++other) {
      if (other == ranks_.rank()) continue;
      cuda::check(cudaMemcpyAsync(all + other * bytes, all + ranks_.rank() * bytes, bytes,
                                  cudaMemcpyDeviceToDevice, stream_),
                  kDoing);
    }
    marks_.emplace_back(now(), bytes * (ranks_.size() - 1));
  }
  void start_all_to_all(Parcels<const std::byte> /*sent*/, Parcels<std::byte> /*received*/) override {
    fail("shards are timed with whole tables");
  }
  void finish() override { marks_.emplace_back(now(), 0); }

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
  [[nodiscard]] cuda::Event now() const {
    cuda::Event event = cuda::make_event(cudaEventDefault);
    cuda::check(cudaEventRecord(event.get(), stream_), kDoing);
    return event;
  }

  const Communicator& ranks_;
  cudaStream_t stream_;
  std::vector<std::pair<cuda::Event, std::size_t>> marks_;
};

Array<Entry> positioned_entries(const Ratings& ratings, const TrainOptions& options) {
  const Objective objective(options, ratings.summary.mean_value);
  return positioned(ratings, Layout(ratings.user_counts, 0, 1), Layout(ratings.item_counts, 0, 1),
                    [&](float value) { return objective.encode(value); });
}

/// A rank's shard, made from all the positioned() entries.
Shard shard_of(Backend& backend, int rank, Axis axis, const Layout& own, const Layout& other,
               std::span<const Entry> all) {
  Buckets others(std::ssize(all), 2, [&](Offset i) {
    return own.owner_of(axis == Axis::kUsers ? all[i].user : all[i].item) == rank ? 0 : 1;
  });
  Array<Entry> entries(others.offsets()[1]);
  others.fill([&](Offset i, Offset sorted) {
    if (sorted < std::ssize(entries)) entries[sorted] = all[i];
  });
  return {backend, axis, own, other, entries};
}

}  // namespace

std::string measure_shards(const Ratings& ratings, const TrainOptions& options, int ranks) {
  Context gpu({.device = Device::kCuda});
  const Array<Entry> all = positioned_entries(ratings, options);
  const float largest = largest_value_of(all);
  std::vector<std::string> shards;
  for (int rank = 0; rank < ranks; ++rank) {
    const Layout users(ratings.user_counts, rank, ranks);
    const Layout items(ratings.item_counts, rank, ranks);
    // The options have an alpha, so the mean magnitude is not needed.
    const Shards own{shard_of(gpu.backend(), rank, Axis::kUsers, users, items, all),
                     shard_of(gpu.backend(), rank, Axis::kItems, items, users, all), std::ssize(all), largest,
                     NAN};
    AbsentRanks absent(rank, ranks);
    TimedExchange job(absent, gpu.backend().stream());
    Als als({gpu.backend(), absent, job}, own, ratings.users, ratings.items,
            resolve_weights(options, own, Device::kCuda));
    // An iteration in which the scale of a table changed has sent that twice, and the other ranks' rows must
    // then be filled in at the new scale. Neither is timed.
    const std::size_t marks = (users.chunks().size() + items.chunks().size()) * (options.bias ? 2 : 1) + 2;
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

std::string count_fetches(const Ratings& ratings, const TrainOptions& options, int ranks) {
  Context gpu({.device = Device::kCuda});
  Backend& backend = gpu.backend();
  Plan plan{Placement::kSharded};
  RankShare(gpu, {std::ssize(ratings.user_counts), std::ssize(ratings.item_counts), ratings.summary.entries},
            options, ranks)
      .size_batches(static_cast<double>(backend.room()), plan);
  const Array<Entry> all = positioned_entries(ratings, options);
  const int stride = stride_for(options.factors);
  Offset most_rows = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    const Layout users(ratings.user_counts, rank, ranks);
    const Layout items(ratings.item_counts, rank, ranks);
    Offset rows = 0;
    for (const auto& [axis, own, other] :
         {std::tuple(Axis::kUsers, &users, &items), {Axis::kItems, &items, &users}}) {
      const Shard shard = shard_of(backend, rank, axis, *own, *other, all);
      const auto of_others = [&](const WantedRows& wanted) {
        return wanted.starts.back() - (wanted.starts[rank + 1] - wanted.starts[rank]);
      };
      const CompactTables tables(backend, shard, other->dealing(), stride, plan);
      rows += of_others(tables.common());
      for (Index first = 0; first < own->own_count();) {
        const CompactBatch batch = tables.batch_from(first);
        rows += of_others(batch.wanted);
        first = batch.end;
      }
    }
    most_rows = std::max(most_rows, rows);
  }
  return fmt::format(R"("received_bytes": {}, "entries": {})",
                     most_rows * (2 * stride + (options.bias ? 4 : 0)), ratings.summary.entries);
}

}  // namespace halfstep::bench
