#include "query/popularity.hpp"

#include "data/sharding.hpp"
#include "device/ranking_problem.hpp"

namespace halfstep {

Popularity::Popularity(std::span<const Offset> counts, const ListOptions& options) {
  std::vector<bool> listed(counts.size(), !options.allow);
  for (const Index item : options.allow.value_or(std::vector<Index>())) listed.at(item) = true;
  for (const Index item : options.block) listed.at(item) = false;
  for (Index item = 0; item < std::ssize(counts); ++item) {
    if (listed[item]) order_.push_back({item, static_cast<float>(counts[item])});
  }
  std::ranges::stable_sort(order_, std::greater(),
                           [&](const ScoredItem& scored) { return counts[scored.item]; });
}

Array<Offset> Popularity::counts_of(Communicator& ranks, const Model& model) {
  return count_over_ranks(ranks, std::ssize(model.seen_items), model.items.ids.size(),
                          [&](Offset i) { return model.seen_items[i]; });
}

void Popularity::fill(std::span<const Index> seen, Lists& lists, Offset list) const {
  const auto slots = std::span(lists.slots).subspan(list * lists.width, lists.width);
  auto slot = slots.begin();
  for (auto next = order_.begin(); next != order_.end() && slot != slots.end(); ++next) {
    if (!std::ranges::binary_search(seen, next->item)) *slot++ = *next;
  }
  std::fill(slot, slots.end(), no_item());
}

}  // namespace halfstep
