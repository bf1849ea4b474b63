#include "data/renumber.hpp"

#include "base/parallel.hpp"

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

void drop_unused_ids(Interactions& data, Axis axis) {
  const bool of_users = axis == Axis::kUsers;
  const Ids& ids = of_users ? data.users : data.items;
  std::vector<bool> used(ids.size());
  for (const Entry& entry : data.entries) used.at(of_users ? entry.user : entry.item) = true;
  std::string lines;
  for (Index row = 0; row < ids.size(); ++row) {
    if (used[row]) lines.append(ids[row]).push_back('\n');
  }
  const Ids kept(std::move(lines));
  renumber(data, of_users ? kept : data.users, of_users ? data.items : kept);
}

}  // namespace halfstep
