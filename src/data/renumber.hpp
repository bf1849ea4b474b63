#pragma once

// Some of the interactions, or the same under other sets of ids.

#include <functional>

#include "base/starts.hpp"
#include "data/id_codes.hpp"
#include "device/matrix.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// `users` and `items` have every id that an entry uses.
void renumber(Interactions& data, Ids users, Ids items);
/// The entries of `items` alone, under those ids.
Interactions with_known_items(const Interactions& data, const Ids& items);
void drop_unused_ids(Interactions& data, Axis axis);

/// Leaves the ids of the rows for which keeps(row), and returns each old row's new one, or -1.
Array<Index> keep_ids(Ids& ids, const std::function<bool(Index row)>& keeps);

/// Leaves the entries for which keeps(i, entry), in their order, with their times and sources. keeps() may
/// change the entry. `foresee` is shown each a little earlier, to fetch what keeps() will look up.
template <class Keeps, class Foresee = std::identity>
void keep_entries(Interactions& data, const Keeps& keeps, const Foresee& foresee = {}) {
  const Blocks blocks(std::ssize(data.entries));
  const std::vector<Offset> starts = starts_of(blocks.size(), [&](Offset block) {
    const std::span entries(data.entries);
    const std::span times(data.times);
    const std::span sources(data.sources);
    Offset place = blocks.begin(block);
    for (Offset i = place, end = blocks.end(block); i < end; ++i) {
      static_cast<void>(foresee(entries[std::min(i + 2 * kFetchAhead, end - 1)]));
      Entry entry = entries[i];
      if (!keeps(i, entry)) continue;
      entries[place] = {entry.user, entry.item, entry.value};
      if (!times.empty()) times[place] = times[i];
      if (!sources.empty()) sources[place] = sources[i];
      ++place;
    }
    return place - blocks.begin(block);
  });
  const auto close_gaps = [&]<class T>(Array<T>& column) {
    if (column.empty() || starts.back() == std::ssize(column)) return;
    for (Offset block = 1; block < blocks.size(); ++block) {
      std::memmove(column.data() + starts[block], column.data() + blocks.begin(block),
                   (starts[block + 1] - starts[block]) * sizeof(T));
    }
    column.resize(starts.back());
    if (2 * column.size() < column.capacity()) column.shrink_to_fit();
  };
  close_gaps(data.entries);
  close_gaps(data.times);
  close_gaps(data.sources);
}

}  // namespace halfstep
