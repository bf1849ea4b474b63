#pragma once

#include <atomic>
#include <bit>
#include <numeric>

#include "base/parallel.hpp"

namespace halfstep {

/// A set of numbers below a bound, as a bit for each, which many threads fill at once.
class BitSet {
 public:
  explicit BitSet(Offset bound) : words_(bound / kBits + 1) {
    parallel_zero(words_.data(), words_.size() * sizeof(Word));
  }

  [[nodiscard]] Offset size() const { return size_; }
  [[nodiscard]] bool contains(Index number) const { return (words_[number / kBits] & bit_of(number)) != 0; }

  /// Adds those of `numbers` for which wanted(number) holds.
  template <class Wanted>
  void add(std::span<const Index> numbers, const Wanted& wanted) {
    size_ += parallel_sum<Offset>(numbers.size(), kEntryBlock, [&](std::size_t i) {
      if (!wanted(numbers[i])) return 0;
      const std::atomic_ref word(words_[numbers[i] / kBits]);
      const Word bit = bit_of(numbers[i]);
      const bool known = (word.load(std::memory_order_relaxed) & bit) != 0 ||
                         (word.fetch_or(bit, std::memory_order_relaxed) & bit) != 0;
      return known ? 0 : 1;
    });
  }
  void add(std::span<const Index> numbers) {
    add(numbers, [](Index /*any*/) { return true; });
  }

  /// Call it after the last add(), and before the two below.
  void count() {
    before_.resize(words_.size());
    std::transform_exclusive_scan(words_.begin(), words_.end(), before_.begin(), 0, std::plus(),
                                  [](Word word) { return std::popcount(word); });
  }

  [[nodiscard]] Index members_below(Offset number) const {
    return before_[number / kBits] + std::popcount(words_[number / kBits] & (bit_of(number) - 1));
  }

  /// In order.
  [[nodiscard]] Array<Index> members() const {
    Array<Index> all(size_);
    parallel_for(std::ssize(words_), 4 * kRowBlock, [&](Offset i) {
      Offset at = before_[i];
      for (Word word = words_[i]; word != 0; word &= word - 1)
        all[at++] = static_cast<Index>(i * kBits + std::countr_zero(word));
    });
    return all;
  }

 private:
  using Word = std::uint64_t;
  static constexpr int kBits = 64;

  static Word bit_of(Offset number) { return Word{1} << number % kBits; }

  Array<Word> words_;
  Array<Index> before_;
  Offset size_ = 0;
};

}  // namespace halfstep
