#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "halfstep/ids.hpp"

namespace halfstep {

/// Gives ids provisional codes while many threads read, and their rows once all are known.
/// A plain integer of up to 8 digits, the usual id, is its own code and needs no look-up.
/// Any other id is kept in one of many locked tables, and has a negative code.
class IdDictionary {
 public:
  /// Throws InputError for a faulty id; `what` is "user" or "item".
  static void check(std::span<const std::string_view> ids, const char* what);

  std::vector<Index> encode(std::span<const std::string_view> ids);

  /// After the last encode(): call mark() with every code, then finish(), then row_of().
  void begin_marking() { row_of_number_.assign(number_limit_, 0); }
  void mark(Index code) {
    if (code < 0) return;
    const std::atomic_ref<Index> seen(row_of_number_[code]);
    if (seen.load(std::memory_order_relaxed) == 0) seen.store(1, std::memory_order_relaxed);
  }
  Ids finish();
  [[nodiscard]] Index row_of(Index code) const {
    return code >= 0 ? row_of_number_[code] : row_of_text_[~code];
  }

 private:
  static constexpr std::size_t kShards = 64;

  struct Shard {
    std::mutex lock;
    std::deque<std::string> texts;
    std::unordered_map<std::string_view, Index> numbers;
  };

  void encode_texts(Shard& shard, std::span<const std::string_view> ids, std::span<const std::size_t> places,
                    std::vector<Index>& codes);

  std::atomic<Index> number_limit_ = 0;
  std::atomic<Offset> text_count_ = 0;
  std::array<Shard, kShards> shards_;
  Array<Index> row_of_number_;
  std::vector<Index> row_of_text_;
};

}  // namespace halfstep
