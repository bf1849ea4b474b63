#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "base/huge_pages.hpp"
#include "base/starts.hpp"
#include "halfstep/ids.hpp"

namespace halfstep {

/// Makes Ids on all threads. `spell(part, add)` calls `add(id)` for each of a part's ids, in order.
/// It is called twice for each part: to measure the text, and to write it in its place.
template <class Spell>
Ids spell_ids(Offset parts, const Spell& spell) {
  const std::vector<Offset> starts = starts_of(parts, [&](Offset part) {
    std::size_t bytes = 0;
    spell(part, [&](std::string_view id) { bytes += id.size() + 1; });
    return bytes;
  });
  auto lines = on_huge_pages<std::string>(starts.back());
  parallel_for(parts, 1, [&](Offset part) {
    char* line = lines.data() + starts[part];
    spell(part, [&](std::string_view id) {
      line = std::ranges::copy(id, line).out;
      *line++ = '\n';
    });
  });
  return Ids(std::move(lines));
}

/// The same where `spell(i, add)` adds the ids, if any, of each i in [0, count).
template <class Spell>
Ids spell_each(Offset count, const Spell& spell) {
  const Blocks blocks(count);
  return spell_ids(blocks.size(), [&](Offset block, const auto& add) {
    for (Offset i = blocks.begin(block), end = blocks.end(block); i < end; ++i) spell(i, add);
  });
}

/// Valid while `digits` is.
inline std::string_view text_of(const fmt::format_int& digits) { return {digits.data(), digits.size()}; }

}  // namespace halfstep
