#include "data/renumber.hpp"

#include <atomic>

#include "base/parallel.hpp"
#include "data/spell_ids.hpp"

namespace halfstep {

void renumber(Interactions& data, Ids users, Ids items) {
  const std::vector<Index> user_rows = data.users.rows_in(users);
  const std::vector<Index> item_rows = data.items.rows_in(items);
  parallel_for(data.entries.size(), kEntryBlock, [&](std::size_t i) {
    Entry& entry = data.entries[i];
    entry = {user_rows[entry.user], item_rows[entry.item], entry.value};
  });
  data.users = std::move(users);
  data.items = std::move(items);
}

Interactions with_known_items(const Interactions& data, const Ids& items) {
  const std::vector<Index> rows = data.items.rows_in(items);
  Interactions known{data.users, items, {}, data.values, {}};
  for (std::size_t i = 0; i < data.entries.size(); ++i) {
    const auto [user, item, value] = data.entries[i];
    if (rows.at(item) < 0) continue;
    known.entries.push_back({user, rows[item], value});
    if (!data.times.empty()) known.times.push_back(data.times.at(i));
  }
  return known;
}

Array<Index> keep_ids(Ids& ids, const std::function<bool(Index row)>& keeps) {
  Array<Index> rows(ids.size());
  Index count = 0;
  for (Index row = 0; row < ids.size(); ++row) rows[row] = keeps(row) ? count++ : -1;
  if (count == ids.size()) return rows;
  ids = spell_each(ids.size(), [&](Offset row, const auto& add) {
    if (rows[row] >= 0) add(ids[static_cast<Index>(row)]);
  });
  return rows;
}

void drop_unused_ids(Interactions& data, Axis axis) {
  Ids& ids = axis == Axis::kUsers ? data.users : data.items;
  Index Entry::* const id = axis == Axis::kUsers ? &Entry::user : &Entry::item;
  std::vector<std::atomic<bool>> used(ids.size());
  parallel_for(data.entries.size(), kEntryBlock, [&](std::size_t i) {
    std::atomic<bool>& mark = used.at(data.entries[i].*id);
    if (!mark.load(std::memory_order_relaxed)) mark.store(true, std::memory_order_relaxed);
  });
  const Array<Index> rows =
      keep_ids(ids, [&](Index row) { return used[row].load(std::memory_order_relaxed); });
  if (ids.size() == std::ssize(rows)) return;
  parallel_for(data.entries.size(), kEntryBlock,
               [&](std::size_t i) { data.entries[i].*id = rows[data.entries[i].*id]; });
}

}  // namespace halfstep
