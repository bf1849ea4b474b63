#include "als/fetches.hpp"

#include <atomic>
#include <bit>

#include "comm/collectives.hpp"

namespace halfstep {
namespace {

/// A set of numbers below a bound, as a bit for each, which many threads fill at once.
class BitSet {
 public:
  explicit BitSet(Offset bound) : words_(bound / kBits + 1) {
    parallel_zero(words_.data(), words_.size() * sizeof(Word));
  }

  [[nodiscard]] Offset size() const { return size_; }

  void add(std::span<const Index> numbers) {
    size_ += parallel_sum<Offset>(numbers.size(), kEntryBlock, [&](std::size_t i) {
      const std::atomic_ref word(words_[numbers[i] / kBits]);
      const Word bit = Word{1} << numbers[i] % kBits;
      const bool known = (word.load(std::memory_order_relaxed) & bit) != 0 ||
                         (word.fetch_or(bit, std::memory_order_relaxed) & bit) != 0;
      return known ? 0 : 1;
    });
  }

  /// Call it after the last add(), and before the two below.
  void count() {
    before_.resize(words_.size());
    std::transform_exclusive_scan(words_.begin(), words_.end(), before_.begin(), 0, std::plus(),
                                  [](Word word) { return std::popcount(word); });
  }

  [[nodiscard]] Index members_below(Offset number) const {
    return before_[number / kBits] +
           std::popcount(words_[number / kBits] & ((Word{1} << number % kBits) - 1));
  }

  /// In order, each modulo `modulus`.
  [[nodiscard]] Array<Index> members(Index modulus) const {
    Array<Index> all(size_);
    parallel_for(std::ssize(words_), 4 * kRowBlock, [&](Offset i) {
      Offset at = before_[i];
      for (Word word = words_[i]; word != 0; word &= word - 1)
        all[at++] = static_cast<Index>(i * kBits + std::countr_zero(word)) % modulus;
    });
    return all;
  }

 private:
  using Word = std::uint64_t;
  static constexpr int kBits = 64;

  Array<Word> words_;
  Array<Index> before_;
  Offset size_ = 0;
};

/// Tells each owner what this rank's batch wants of it, and learns the same of theirs.
Fetch agree_on_fetch(Backend& backend, Communicator& ranks, CompactBatch batch, Home home) {
  std::vector<Offset> asked_at = batch.received_at;
  const Offset own_begin = asked_at[ranks.rank()];
  const Offset own_count = asked_at[ranks.rank() + 1] - own_begin;
  Fetch fetch{.received_at = std::move(batch.received_at)};
  collectively(ranks, [&] {
    fetch.own = Buffer<Index>(backend, std::span(batch.wanted).subspan(own_begin, own_count), home);
  });
  batch.wanted.erase(batch.wanted.begin() + own_begin, batch.wanted.begin() + own_begin + own_count);
  for (int rank = ranks.rank(); rank < ranks.size(); ++rank) asked_at[rank + 1] -= own_count;

  const Array<Index> sent = exchange(ranks, std::move(batch.wanted), asked_at, &fetch.sent_at);
  collectively(ranks, [&] { fetch.sent = Buffer<Index>(backend, sent, home); });
  return fetch;
}

}  // namespace

CompactBatch::CompactBatch(Backend& backend, const Shard& shard, Index first, const Dealing& fixed,
                           int stride, const Plan& plan)
    : end(first) {
  const Offset addresses = Offset{fixed.shard_rows()} * fixed.ranks;
  const Index last = end_of_batch(shard, first, shard.layout.own_count(), stride, plan);
  const Array<Offset>& offsets = shard.offsets;
  columns.reserve(offsets[last] - offsets[first]);
  BitSet touched(addresses);
  // Each step takes the rows that would fit even if every entry touched a new row. Steps shrink, and so pay
  // less.
  while (end < last && (end == first || touched.size() < plan.fetched_rows - plan.fetched_rows / 32)) {
    const Offset reach =
        addresses <= plan.fetched_rows ? offsets[last] : offsets[end] + plan.fetched_rows - touched.size();
    const auto fitting = std::upper_bound(&offsets[end], &offsets[last] + 1, reach) - offsets.data() - 1;
    const auto next = std::max(static_cast<Index>(fitting), first + 1);
    if (next <= end) break;
    columns.resize(offsets[next] - offsets[first]);
    const std::span more = std::span(columns).subspan(offsets[end] - offsets[first]);
    if (!more.empty()) backend.download(more.data(), shard.slots.data() + offsets[end], more.size_bytes());
    parallel_for(more.size(), kEntryBlock, [&](std::size_t i) { more[i] = fixed.address_of(more[i]); });
    touched.add(more);
    end = next;
  }

  touched.count();
  parallel_for(columns.size(), kEntryBlock,
               [&](std::size_t i) { columns[i] = touched.members_below(columns[i]); });
  wanted = touched.members(fixed.shard_rows());
  for (Offset rank = 0; rank <= fixed.ranks; ++rank)
    received_at.push_back(touched.members_below(rank * fixed.shard_rows()));
}

Fetches Fetches::plan(Backend& backend, Communicator& ranks, const Shard& shard, const Dealing& fixed,
                      int stride, const Plan& plan) {
  Fetches fetches;
  collectively(ranks, [&] { fetches.columns = Buffer<Index>(backend, shard.slots.size(), plan.rows); });
  Index first = 0;
  do {
    CompactBatch batch(backend, shard, first, fixed, stride, plan);
    backend.upload(fetches.columns.data() + shard.offsets[first], batch.columns.data(),
                   batch.columns.size() * sizeof(Index));
    fetches.batches.push_back({first, batch.end - first, {{first, batch.end - first}}});
    first = batch.end;
    fetches.of_batch.push_back(agree_on_fetch(backend, ranks, std::move(batch), plan.rows));
  } while (any_rank(ranks, first < shard.layout.own_count()));
  return fetches;
}

Offset Fetches::received_rows() const {
  Offset rows = 0;
  for (const Fetch& fetch : of_batch) rows += fetch.rows() - static_cast<Offset>(fetch.own.size());
  return rows;
}

}  // namespace halfstep
