#include "data/dense_ids.hpp"

#include <bit>

#include "data/spell_ids.hpp"

namespace halfstep {

DenseIds::DenseIds(IdCode limit, std::span<const std::span<IdCode>> columns)
    : words_(ceil_div(limit, kWordBits)) {
  parallel_for(words_.size(), kEntryBlock, [&](std::size_t word) { words_[word] = {}; });
  parallel_for(columns.size(), 1, [&](std::size_t column) { mark(columns[column], limit); });

  const Blocks blocks(std::ssize(words_));
  const std::vector<Offset> first_rows = starts_of(blocks.size(), [&](Offset block) {
    Index rows = 0;
    for (Offset word = blocks.begin(block); word < blocks.end(block); ++word)
      words_[word].first_row = std::exchange(rows, rows + count_bits(words_[word].bits));
    return rows;
  });
  parallel_for(blocks.size(), 1, [&](Offset block) {
    for (Offset word = blocks.begin(block); word < blocks.end(block); ++word)
      words_[word].first_row += static_cast<Index>(first_rows[block]);
  });
}

void DenseIds::mark(std::span<const IdCode> codes, IdCode limit) {
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (i + kFetchAhead < codes.size() && codes[i + kFetchAhead] < limit) prefetch(codes[i + kFetchAhead]);
    const IdCode id = codes[i];
    if (id >= limit) continue;
    // Most ids have been seen before, and a write would take the cache line from every other core.
    const std::atomic_ref bits(words_[id / kWordBits].bits);
    if ((bits.load(std::memory_order_relaxed) & bit_of(id)) == 0)
      bits.fetch_or(bit_of(id), std::memory_order_relaxed);
  }
}

Ids DenseIds::spelled() const {
  const Blocks blocks(std::ssize(words_), kEntryBlock / kWordBits);
  return spell_ids(blocks.size(), [&](Offset block, const auto& add) {
    for (Offset word = blocks.begin(block); word < blocks.end(block); ++word) {
      for (std::uint32_t bits = words_[word].bits; bits != 0; bits &= bits - 1)
        add(text_of(fmt::format_int(word * kWordBits + std::countr_zero(bits))));
    }
  });
}

}  // namespace halfstep
