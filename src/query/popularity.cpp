#include "query/popularity.hpp"

#include <fmt/format.h>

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

bool is_blank(const Model& model, Index user) {
  const int factors = model.options.factors;
  // A model that was put together by hand may know nothing of its data.
  return model.data.entries > 0 && model.seen_by(user).empty() &&
         std::ranges::count(std::span(model.users.factors).subspan(Offset{user} * factors, factors), 0) ==
             factors;
}

std::vector<std::string> warnings_of_blank_users(Offset count) {
  if (count == 0) return {};
  return {fmt::format("popular items are listed for {} of the users, who had no entries in training", count)};
}

Popularity::Popularity(std::span<const Offset> counts, const ListOptions& options) {
  const std::vector<bool> listed = listed_items(counts.size(), options);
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
