#include "query/item_filter.hpp"

#include "device/ranking_problem.hpp"

namespace halfstep {

void check_rows(std::span<const Index> rows, Offset count, const char* what) {
  for (const Index row : rows) {
    if (row < 0 || row >= count) refuse("there is no {} in row {}: the model has {}", what, row, count);
  }
}

std::vector<std::string> warnings_of_unknown_items(const Ids& items, const std::vector<std::string>& ids,
                                                   std::string_view what) {
  const auto lacks = [&](const std::string& id) { return !items.find(id); };
  const auto first = std::ranges::find_if(ids, lacks);
  if (first == ids.end()) return {};
  return {fmt::format("the model lacks {} of the items in {}, such as {}",
                      std::count_if(first, ids.end(), lacks), what, shown(*first))};
}

FilterState::FilterState(const Served& served, const ListOptions& options)
    : owner(served.model.facts), mask(served.model.items.rows()) {
  if (options.allow) check_rows(*options.allow, std::ssize(mask), "item");
  check_rows(options.block, std::ssize(mask), "item");
  std::ranges::transform(listed_items(mask.size(), options), mask.begin(),
                         [](bool listed) { return listed ? 0 : no_item().score; });
  const std::span<const float> bias = served.model.items.bias.all();
  biased.resize(bias.size());
  std::ranges::transform(bias, mask, biased.begin(), std::plus());
  leaves_nothing = std::ranges::find(mask, 0.0F) == mask.end();
  if (leaves_nothing)
    warnings.emplace_back("--allow or --block rules out every item, so all lists are empty");
}

ItemFilter filter_by_ids(const Served& served, const std::optional<std::vector<std::string>>& allow,
                         const std::vector<std::string>& block) {
  if (!allow && block.empty()) return {};
  const Ids& items = served.facts().items.ids;
  ListOptions rows{.block = rows_among(items, block)};
  if (allow) rows.allow = rows_among(items, *allow);
  const auto state = std::make_shared<FilterState>(served, rows);
  const auto warn = [&](const std::vector<std::string>& ids, const std::vector<Index>& found,
                        const char* flag) {
    if (found.size() < ids.size()) state->warnings.push_back(warnings_of_unknown_items(items, ids, flag)[0]);
  };
  if (allow && rows.allow) warn(*allow, *rows.allow, "--allow");
  warn(block, rows.block, "--block");
  return ItemFilter(state);
}

ItemFilter filter_by_rows(const Served& served, const ListOptions& options) {
  if (!options.allow && options.block.empty()) return {};
  return ItemFilter(std::make_shared<FilterState>(served, options));
}

void check_owner(const Served& served, const ItemFilter& filter) {
  if (filter.state() == nullptr) return;
  const std::weak_ptr<const Model>& owner = filter.state()->owner;
  if (owner.owner_before(served.model.facts) || served.model.facts.owner_before(owner))
    refuse("the filter was prepared for another model; prepare it again");
}

std::vector<std::string> ItemFilter::warnings() const {
  return state_ ? state_->warnings : std::vector<std::string>();
}

}  // namespace halfstep
