// What is left does not depend on the order in which ids are dropped, and so not on the ranks either.

#include "data/count_limits.hpp"

#include <algorithm>
#include <atomic>

#include "base/fail.hpp"
#include "data/item_sets.hpp"
#include "data/ratings.hpp"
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
        sets_(data),
        own_users_(count_over_ranks(*single_rank(), std::ssize(sets_.cells()), sets_.gap() + 1,
                                    [cells = sets_.cells()](Offset cell) { return cells[cell]; })) {
    parallel_for(data.users.size(), kEntryBlock, [&](Index user) {
      if (limits_.max_user_entries > 0 && std::ssize(sets_[user]) > limits_.max_user_entries) {
        heavy_rows += sets_.rows_of(user);
        drop_user(user, Fate::kHeavy);
      }
      drop_if_light(user);
    });
    while (limits_.min_item_entries > 1 && drop_light_items()) {
      parallel_for(data.users.size(), 16 * kRowBlock, [&](Index user) {
        if (!uses_user(user)) return;
        sets_.erase_if(user, [fates = items.data()](Index item) { return fates[item] != Fate::kKept; });
        if (!uses_user(user)) users[user] = Fate::kLight;
        drop_if_light(user);
      });
    }
  }

  /// Whether an entry of this rank is left for it.
  [[nodiscard]] bool uses_user(Index user) const { return !sets_[user].empty(); }
  [[nodiscard]] bool uses_item(Index item) const {
    return items[item] == Fate::kKept && own_users_[item] > 0;
  }

  std::vector<Fate> users;
  std::vector<Fate> items;
  std::atomic<Offset> heavy_rows = 0;

 private:
  void drop_user(Index user, Fate fate) {
    users[user] = fate;
    sets_.erase_if(user, [&](Index item) {
      std::atomic_ref(own_users_[item]).fetch_sub(1, std::memory_order_relaxed);
      return true;
    });
  }

  void drop_if_light(Index user) {
    if (users[user] == Fate::kKept && std::ssize(sets_[user]) < limits_.min_user_entries)
      drop_user(user, Fate::kLight);
  }

  /// Whether any of them had a user, who may now be light.
  bool drop_light_items() {
    Array<Offset> counts = own_users_;
    ranks_.all_reduce(counts);
    bool changed = false;
    for (std::size_t item = 0; item < items.size(); ++item) {
      if (items[item] != Fate::kKept || counts[item] >= limits_.min_item_entries) continue;
      items[item] = Fate::kLight;
      changed = changed || counts[item] > 0;
    }
    return changed;
  }

  Communicator& ranks_;
  const Preparation& limits_;
  ItemSets sets_;
  /// For each item that is kept, how many of this rank's users have it.
  Array<Offset> own_users_;
};

/// Takes the ids that have lost their entries away in the same pass, unless all are to stay.
void drop_entries(Interactions& data, const Pruning& fates) {
  if (data.keeps_ids) {
    return keep_entries(data, [&](Offset /*i*/, const Entry& entry) {
      return fates.uses_user(entry.user) && fates.uses_item(entry.item);
    });
  }
  const Array<Index> users = keep_ids(data.users, [&](Index user) { return fates.uses_user(user); });
  const Array<Index> items = keep_ids(data.items, [&](Index item) { return fates.uses_item(item); });
  const auto renumber = [&](Offset /*i*/, Entry& entry) {
    entry = {users[entry.user], items[entry.item], entry.value};
    return entry.user >= 0 && entry.item >= 0;
  };
  keep_entries(data, renumber, [&](const Entry& later) {
    __builtin_prefetch(&users[later.user]);
    __builtin_prefetch(&items[later.item]);
  });
}

}  // namespace

void limit_counts(Communicator& ranks, Interactions& data, bool dealt) {
  const Preparation& limits = data.preparation;
  if (limits.max_user_entries == 0 && limits.min_user_entries == 0 && limits.min_item_entries == 0) return;
  if (!dealt) deal_users(ranks, data, Times::kKeep);
  const Pruning fates(ranks, data);
  const Offset before = std::ssize(data.entries);
  drop_entries(data, fates);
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
}

}  // namespace halfstep
