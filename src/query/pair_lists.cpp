#include "query/pair_lists.hpp"

#include "base/bucket.hpp"
#include "base/fail.hpp"
#include "data/ratings.hpp"
#include "model/stored_ids.hpp"

namespace halfstep {

PairLists::PairLists(const Interactions& pairs, const Ids& items, std::string_view what)
    : users_(pairs.users) {
  check_entries(pairs);
  const std::vector<Index> rows = StoredIds(items).rows_of(pairs.items);
  const std::span<const Entry> entries = pairs.entries;
  // The pairs of unknown items go to one more bucket.
  const Index strays = users_.size();
  Buckets buckets(std::ssize(entries), strays + 1,
                  [&](Offset i) { return rows[entries[i].item] < 0 ? strays : entries[i].user; });
  Array<Index> grouped(entries.size());
  buckets.fill([&](Offset i, Offset place) { grouped[place] = entries[i].item; });

  const RowListsView own{buckets.offsets(), grouped};
  Array<Index> list;
  for (Index user = 0; user < users_.size(); ++user) {
    list.clear();
    for (const Index item : own[user]) list.push_back(rows[item]);
    std::ranges::sort(list);
    items_.add({list.begin(), std::unique(list.begin(), list.end())});
  }
  if (own[strays].empty()) return;
  warnings.push_back(fmt::format("the model lacks the items of {} of the pairs in {}, such as {}",
                                 own[strays].size(), what, shown(pairs.items[own[strays][0]])));
}

std::span<const Index> PairLists::of(std::string_view user) const {
  const std::optional<Index> row = users_.find(user);
  return row ? items_.view()[*row] : std::span<const Index>();
}

}  // namespace halfstep
