#include "query/popularity.hpp"

#include "data/sharding.hpp"
#include "device/ranking_problem.hpp"

namespace halfstep {

std::vector<Index> rows_among(const Ids& items, const std::vector<std::string>& ids) {
  std::vector<Index> rows;
  for (const std::string& id : ids) {
    if (const std::optional<Index> row = items.find(id)) rows.push_back(*row);
  }
  return rows;
}

std::vector<bool> listed_items(std::size_t items, const ListOptions& options) {
  std::vector<bool> listed(items, !options.allow);
  for (const Index item : options.allow.value_or(std::vector<Index>())) listed.at(item) = true;
  for (const Index item : options.block) listed.at(item) = false;
  return listed;
}

Popularity::Popularity(std::span<const Offset> counts, const ListOptions& options) {
  const std::vector<bool> listed = listed_items(counts.size(), options);
  for (Index item = 0; item < std::ssize(counts); ++item) {
    if (listed[item]) order_.push_back({item, static_cast<float>(counts[item])});
  }
  sort(counts);
}

Popularity Popularity::among(std::span<const Offset> counts, std::span<const Index> items) {
  Popularity some;
  for (const Index item : items) some.order_.push_back({item, static_cast<float>(counts[item])});
  some.sort(counts);
  return some;
}

void Popularity::sort(std::span<const Offset> counts) {
  std::ranges::stable_sort(order_, std::greater(),
                           [&](const ScoredItem& scored) { return counts[scored.item]; });
}

Array<Offset> Popularity::counts_of(Communicator& ranks, std::span<const Index> seen_items, Index items) {
  return count_over_ranks(ranks, std::ssize(seen_items), items, [&](Offset i) { return seen_items[i]; });
}

void Popularity::fill(std::span<const Index> seen, Lists& lists, Offset list,
                      std::span<const float> mask) const {
  const auto slots = std::span(lists.slots).subspan(list * lists.width, lists.width);
  auto slot = slots.begin();
  for (auto next = order_.begin(); next != order_.end() && slot != slots.end(); ++next) {
    if ((mask.empty() || mask[next->item] == 0) && !std::ranges::binary_search(seen, next->item))
      *slot++ = *next;
  }
  std::fill(slot, slots.end(), no_item());
}

}  // namespace halfstep
