#include "halfstep/cluster_check.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "comm/collectives.hpp"
#include "device/backend.hpp"
#include "halfstep/generate.hpp"
#include "halfstep/train.hpp"
#include "io/shared_folder.hpp"

namespace halfstep {
namespace {

/// Implicit feedback has the most kinds of kernel. In float32 a GPU also opens cuSOLVER, and with it cuBLAS
/// and cuSPARSE.
void try_training(Context& context, Precision precision) {
  Interactions data = generate(kShapes[0].with_entries(20'000));
  if (context.rank() > 0) data = {};
  std::vector<double> losses;
  TrainOptions options{.feedback = Feedback::kImplicit, .factors = 16, .iterations = 2};
  options.precision = precision;
  train(context, std::move(data), options,
        {.on_iteration = [&](const Iteration& iteration) { losses.push_back(iteration.loss); }});
  collectively(context.communicator(), [&] {
    if (!(losses.back() < losses.front()))
      fail("a small model did not train: its loss went from {} to {}", losses.front(), losses.back());
  });
}

/// Times the exchanges of training, on the devices' own memory, and checks every word that arrives.
class LinkTrial {
 public:
  explicit LinkTrial(Context& context)
      : ranks_(context.communicator()),
        exchange_(context.connect()),
        backend_(context.backend()),
        part_(kWords / ranks_.size()) {}

  double all_gather() {
    const int own = ranks_.rank();
    const Buffer<Word> parts = on_device([&](int rank) { return rank == own ? key_of(own, own) : 0; });
    const double rate = rate_of([&] { exchange_.start_all_gather(parts.data(), part_ * sizeof(Word)); });
    expect(parts, "all-gather", [](int rank) { return key_of(rank, rank); });
    return rate;
  }

  double all_to_all() {
    const int own = ranks_.rank();
    const Buffer<Word> sent = on_device([&](int rank) { return key_of(own, rank); });
    const Buffer<Word> received = on_device([](int /*rank*/) { return Word{0}; });
    std::vector<Offset> offsets(ranks_.size() + 1);
    for (int rank = 1; rank <= ranks_.size(); ++rank) offsets[rank] = rank * part_ * Offset{sizeof(Word)};
    const double rate = rate_of([&] {
      exchange_.start_all_to_all({reinterpret_cast<const std::byte*>(sent.data()), offsets},
                                 {reinterpret_cast<std::byte*>(received.data()), offsets});
    });
    expect(received, "all-to-all", [&](int rank) { return rank == own ? 0 : key_of(rank, own); });
    return rate;
  }

 private:
  using Word = std::uint64_t;
  /// Of all ranks' parts together: 64 MB.
  static constexpr Offset kWords = Offset{1} << 23;
  static constexpr int kTimedRounds = 3;

  static Word key_of(int sender, int receiver) { return (Word{1} + sender) << 32 | receiver; }

  /// A part for each rank, drawn from key(rank).
  Array<Word> parts_of(const std::function<Word(int)>& key) const {
    Array<Word> words(part_ * ranks_.size());
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      const Word stream = key(rank);
      for (Offset i = 0; i < part_; ++i) words[rank * part_ + i] = draw(stream, i);
    }
    return words;
  }

  Buffer<Word> on_device(const std::function<Word(int)>& key) {
    Buffer<Word> words;
    collectively(ranks_, [&] { words = Buffer<Word>(backend_, parts_of(key)); });
    return words;
  }

  /// The first round makes the connections, and is not timed.
  double rate_of(const std::function<void()>& start) {
    Stopwatch watch;
    for (int round = 0; round <= kTimedRounds; ++round) {
      start();
      exchange_.finish();
      if (round == 0) watch.lap();
    }
    const double seconds = std::ranges::max(gather_values(ranks_, watch.seconds()));
    return static_cast<double>(part_ * sizeof(Word)) * (ranks_.size() - 1) * kTimedRounds / seconds;
  }

  void expect(const Buffer<Word>& arrived, const char* operation, const std::function<Word(int)>& key) {
    collectively(ranks_, [&] {
      const Array<Word> words = arrived.download();
      const Offset at = std::ranges::mismatch(words, parts_of(key)).in1 - words.begin();
      if (at < std::ssize(words))
        fail("the {} gave {} wrong bytes for rank {}", operation, rank_and_host(ranks_), at / part_);
    });
  }

  Communicator& ranks_;
  Exchange& exchange_;
  Backend& backend_;
  Offset part_;
};

}  // namespace

ClusterCheck check_cluster(Context& context, const std::filesystem::path& folder) {
  Communicator& ranks = context.communicator();
  on_first_rank(ranks, [&] {
    if (!std::filesystem::is_directory(folder)) refuse("there is no folder {} to check", folder.string());
  });
  ClusterCheck result{.shares_folder = every_rank_can_write(ranks, folder)};
  const std::string own = fmt::format("{}: {}", rank_and_host(ranks), context.description());
  for (int rank = 0; rank < ranks.size(); ++rank) result.ranks.push_back(broadcast_text(ranks, own, rank));
  if (ranks.size() > 1) {
    LinkTrial links(context);
    result.all_gather = links.all_gather();
    result.all_to_all = links.all_to_all();
  }
  for (const Precision precision : {TrainOptions().precision, Precision::kFp32})
    try_training(context, precision);
  return result;
}

}  // namespace halfstep
