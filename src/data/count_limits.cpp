// What is left does not depend on the order in which ids are dropped, and so not on the ranks either.

#include "data/count_limits.hpp"

#include <algorithm>
#include <atomic>

#include "base/fail.hpp"
#include "data/item_sets.hpp"
#include "data/renumber.hpp"
#include "data/sharding.hpp"

namespace halfstep {
namespace {

enum class Fate : std::uint8_t { kKept, kHeavy, kLight };

class Pruning {
 public:
  Pruning(Communicator& ranks, const Interactions& data)
      : users(data.users.size(), Fate::kKept),
        items(data.items.size(), Fate::kKept),
        ranks_(ranks),
        limits_(data.preparation),
        sets_(data) {
    parallel_for(data.users.size(), kEntryBlock, [&](Index user) {
      if (limits_.max_user_entries > 0 && std::ssize(sets_[user]) > limits_.max_user_entries) {
        heavy_rows += sets_.rows_of(user);
        drop_user(user, Fate::kHeavy);
      }
    });
    drop_light_users();
    while (limits_.min_item_entries > 1 && drop_light_items()) drop_light_users();
  }

  std::vector<Fate> users;
  std::vector<Fate> items;
  std::atomic<Offset> heavy_rows = 0;

 private:
  void drop_user(Index user, Fate fate) {
    users[user] = fate;
    sets_.erase_if(user, [](Index /*item*/) { return true; });
  }

  void drop_light_users() {
    parallel_for(static_cast<Index>(users.size()), 16 * kRowBlock, [&](Index user) {
      sets_.erase_if(user, [&](Index item) { return items[item] != Fate::kKept; });
      if (users[user] == Fate::kKept && std::ssize(sets_[user]) < limits_.min_user_entries)
        drop_user(user, Fate::kLight);
    });
  }

  /// Whether any of them had a user, who may now be light.
  bool drop_light_items() {
    const std::span<const Index> cells = sets_.cells();
    const Array<Offset> counts = count_over_ranks(ranks_, std::ssize(cells), sets_.gap() + 1,
                                                  [&](Offset cell) { return cells[cell]; });
    bool changed = false;
    for (std::size_t item = 0; item < items.size(); ++item) {
      if (counts[item] >= limits_.min_item_entries) continue;
      items[item] = Fate::kLight;
      changed = changed || counts[item] > 0;
    }
    return changed;
  }

  Communicator& ranks_;
  const Preparation& limits_;
  ItemSets sets_;
};

}  // namespace

void limit_counts(Communicator& ranks, Interactions& data) {
  const Pruning fates(ranks, data);
  const Offset before = std::ssize(data.entries);
  keep_entries(data, [&](std::size_t i) {
    return fates.users[data.entries[i].user] == Fate::kKept &&
           fates.items[data.entries[i].item] == Fate::kKept;
  });
  DroppedRows& dropped = data.dropped;
  dropped.heavy_users = sum_values<Offset>(ranks, std::ranges::count(fates.users, Fate::kHeavy));
  dropped.rows_of_heavy_users = sum_values<Offset>(ranks, fates.heavy_rows);
  dropped.light_users = sum_values<Offset>(ranks, std::ranges::count(fates.users, Fate::kLight));
  dropped.light_items = std::ranges::count(fates.items, Fate::kLight);
  dropped.rows_of_light_ids =
      sum_values(ranks, before - std::ssize(data.entries)) - dropped.rows_of_heavy_users;
  if (!any_rank(ranks, !data.entries.empty())) {
    throw Agreed<InputError>(fmt::format(
        "no row is left: --max-user-entries dropped {}, and --min-user-entries and --min-item-entries {}",
        dropped.rows_of_heavy_users, dropped.rows_of_light_ids));
  }
  if (data.keeps_ids) return;
  drop_unused_ids(data, Axis::kUsers);
  drop_unused_ids(data, Axis::kItems);
}

}  // namespace halfstep
