#pragma once

// Some of the interactions, or the same under other sets of ids.

#include "base/starts.hpp"
#include "device/matrix.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// `users` and `items` have every id that an entry uses.
void renumber(Interactions& data, Ids users, Ids items);
/// The entries of `items` alone, under those ids.
Interactions with_known_items(const Interactions& data, const Ids& items);
void drop_unused_ids(Interactions& data, Axis axis);

/// Leaves the entries i for which keeps(i), in their order, with their times and sources.
template <class Keeps>
void keep_entries(Interactions& data, const Keeps& keeps) {
  const Blocks blocks(std::ssize(data.entries));
  Array<std::uint8_t> kept(data.entries.size());
  const std::vector<Offset> starts = starts_of(blocks.size(), [&](Offset block) {
    Offset count = 0;
    for (Offset i = blocks.begin(block); i < blocks.end(block); ++i) {
      kept[i] = keeps(i) ? 1 : 0;
      count += kept[i];
    }
    return count;
  });
  if (starts.back() == std::ssize(kept)) return;
  const auto close_gaps = [&]<class T>(Array<T>& column) {
    if (column.empty()) return;
    Array<T> rest(starts.back());
    parallel_for(blocks.size(), 1, [&](Offset block) {
      for (Offset i = blocks.begin(block), place = starts[block]; i < blocks.end(block); ++i) {
        if (kept[i] != 0) rest[place++] = column[i];
      }
    });
    column = std::move(rest);
  };
  close_gaps(data.entries);
  close_gaps(data.times);
  close_gaps(data.sources);
}

}  // namespace halfstep
