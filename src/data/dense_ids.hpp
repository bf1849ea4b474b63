#pragma once

#include <cstdint>
#include <span>

#include "data/id_codes.hpp"
#include "halfstep/ids.hpp"

namespace halfstep {

/// The ids that are their own codes, as a bit for each integer below a limit. An id's row is the number of
/// bits before its own. At two bits an integer, fifty million ids stay in a processor's cache.
class DenseIds {
 public:
  DenseIds() = default;
  /// Takes the codes below `limit` from the columns.
  DenseIds(IdCode limit, std::span<const std::span<IdCode>> columns);

  [[nodiscard]] Ids spelled() const;
  /// Of an id that is here.
  [[nodiscard]] Index row_of(IdCode id) const {
    const Word& word = words_[id / kWordBits];
    return word.first_row + count_bits(word.bits & (bit_of(id) - 1));
  }
  /// Fetches what row_of() will need.
  void prefetch(IdCode id) const { __builtin_prefetch(&words_[id / kWordBits]); }

 private:
  static constexpr IdCode kWordBits = 32;

  struct Word {
    std::uint32_t bits;
    Index first_row;
  };

  static std::uint32_t bit_of(IdCode id) { return 1U << (id % kWordBits); }
  /// std::popcount is a library call unless the build may assume the instruction.
  static Index count_bits(std::uint32_t bits) {
    const std::uint32_t in_pairs = bits - (bits >> 1U & 0x55555555U);
    const std::uint32_t in_nibbles = (in_pairs & 0x33333333U) + (in_pairs >> 2U & 0x33333333U);
    const std::uint32_t in_bytes = (in_nibbles + (in_nibbles >> 4U)) & 0x0f0f0f0fU;
    return static_cast<Index>(in_bytes * 0x01010101U >> 24U);
  }

  void mark(std::span<const IdCode> codes, IdCode limit);

  Array<Word> words_;
};

}  // namespace halfstep
