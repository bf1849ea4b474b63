// Sent straight to its user's place, nearly every entry would miss the caches. So entries go first to one of
// about a thousand groups of users, and each group is then put in order within a core's cache.

#include "data/item_sets.hpp"

#include <bit>
#include <numeric>
#include <vector>

#include "base/bucket.hpp"

namespace halfstep {
namespace {

/// A hash set of one user's items at a time. A slot names its user, so it never has to be cleared.
class RepeatFilter {
 public:
  /// Copies the first of each item, and returns the end of the copy.
  Index* copy_distinct(Index user, std::span<const Index> items, Index catalogue, Index* to) {
    // Short rows then seldom collide, and the slots still fit the nearest cache.
    constexpr std::size_t kFewestSlots = 2048;
    const std::size_t most = std::min<std::size_t>(items.size(), catalogue);
    const std::size_t count = std::bit_ceil(std::max(2 * most, kFewestSlots));
    if (slots_.size() < count) slots_.resize(count);
    const int shift = 64 - std::countr_zero(count);
    for (const Index item : items) {
      std::size_t at = item * 0x9e3779b97f4a7c15ULL >> shift;
      while (slots_[at].user == user && slots_[at].item != item) at = (at + 1) & (count - 1);
      if (slots_[at].user == user) continue;
      slots_[at] = {user, item};
      *to++ = item;
    }
    return to;
  }

 private:
  struct Slot {
    Index user = -1;
    Index item = 0;
  };
  std::vector<Slot> slots_;
};

}  // namespace

ItemSets::ItemSets(const Interactions& data)
    : gap_(data.items.size()),
      cells_(data.entries.size()),
      sizes_(data.users.size()),
      starts_(sizes_.size() + 1) {
  const int shift = std::min<int>(std::bit_width(sizes_.size() / 1024), 16);
  const Index group_size = 1 << shift;
  const auto count = static_cast<Index>(ceil_div<Offset>(data.users.size(), group_size));
  const Entry* const entries = data.entries.data();
  Buckets groups(std::ssize(cells_), count, [=](Offset i) { return entries[i].user >> shift; });
  Array<std::uint16_t> members(cells_.size());
  groups.fill([&](Offset i, Offset place) {
    cells_[place] = entries[i].item;
    members[place] = static_cast<std::uint16_t>(entries[i].user & (group_size - 1));
  });
  parallel_for(count, 1, [&](Index group) {
    const Index first = group << shift;
    const Offset start = groups.offsets()[group];
    make_sets(first, std::min(group_size, data.users.size() - first), start,
              std::span(members).subspan(start, groups.offsets()[group + 1] - start));
  });
  starts_.back() = std::ssize(cells_);
}

void ItemSets::make_sets(Index first_user, Index users, Offset start,
                         std::span<const std::uint16_t> members) {
  std::vector<Offset> ends(users);
  for (const std::uint16_t member : members) ++ends[member];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Offset{0});
  Index* const cells = cells_.data() + start;
  Array<Index> by_user(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) by_user[ends[members[i]]++] = cells[i];

  std::fill_n(cells, members.size(), gap_);
  RepeatFilter filter;
  for (Index member = 0; member < users; ++member) {
    const Offset begin = member > 0 ? ends[member - 1] : 0;
    const std::span<const Index> items(by_user.data() + begin, by_user.data() + ends[member]);
    const Index* const end = filter.copy_distinct(member, items, gap_, cells + begin);
    starts_[first_user + member] = start + begin;
    sizes_[first_user + member] = static_cast<Index>(end - (cells + begin));
  }
}

void ItemSets::sort() {
  parallel_for(sizes_.size(), 16 * kRowBlock, [&](std::size_t user) {
    std::ranges::sort(std::span(cells_).subspan(starts_[user], sizes_[user]));
  });
}

}  // namespace halfstep
