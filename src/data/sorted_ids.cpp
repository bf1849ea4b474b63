#include "data/sorted_ids.hpp"

#include <array>
#include <charconv>

#include "base/parallel_sort.hpp"
#include "data/spell_ids.hpp"

namespace halfstep {
namespace {

/// Among integers of one sign, the order of magnitudes is that of their texts.
struct IntegerKey {
  std::uint64_t magnitude;
  IdCode code;

  bool operator<(const IntegerKey& other) const { return magnitude < other.magnitude; }
};

/// A text's length and first ten bytes, as numbers, decide most comparisons without a visit to the text.
struct TextKey {
  static constexpr std::size_t kHighBytes = 6;
  static constexpr std::size_t kLowBytes = 4;

  /// The length, and below it the first bytes.
  std::uint64_t high;
  std::uint32_t low;
  IdCode code;
  const char* bytes;

  static TextKey of(std::string_view text, IdCode code) {
    const auto byte_at = [&](std::size_t i) {
      return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U;
    };
    TextKey key{text.size(), 0, code, text.data()};
    for (std::size_t i = 0; i < kHighBytes; ++i) key.high = key.high << 8U | byte_at(i);
    for (std::size_t i = 0; i < kLowBytes; ++i) key.low = key.low << 8U | byte_at(kHighBytes + i);
    return key;
  }

  [[nodiscard]] std::string_view text() const { return {bytes, high >> (8 * kHighBytes)}; }
  bool operator<(const TextKey& other) const {
    if (high != other.high) return high < other.high;
    return low != other.low ? low < other.low : text() < other.text();
  }
};

/// `spell(key, add)` calls `add` with the key's text.
template <class Key, class Spell>
SortedIds sort_keys(Array<Key> keys, const Spell& spell) {
  parallel_sort(keys);
  SortedIds sorted{spell_each(std::ssize(keys), [&](Offset row, const auto& add) { spell(keys[row], add); }),
                   Array<IdCode>(keys.size())};
  parallel_for(keys.size(), kEntryBlock, [&](std::size_t row) { sorted.codes[row] = keys[row].code; });
  return sorted;
}

}  // namespace

SortedIds sort_integers(IdTable<std::uint64_t>& table, bool negative) {
  const auto key_of = [](const auto& cell) { return IntegerKey{cell.id(), cell.code}; };
  return sort_keys(table.drain(key_of), [&](const IntegerKey& key, const auto& add) {
    std::array<char, sizeof("-18446744073709551615")> text{'-'};
    const char* end =
        std::to_chars(text.data() + (negative ? 1 : 0), text.data() + text.size(), key.magnitude).ptr;
    add(std::string_view(text.data(), end));
  });
}

SortedIds sort_texts(IdTable<std::string_view>& table) {
  const auto key_of = [](const auto& cell) { return TextKey::of(cell.id(), cell.code); };
  return sort_keys(table.drain(key_of), [](const TextKey& key, const auto& add) { add(key.text()); });
}

}  // namespace halfstep
