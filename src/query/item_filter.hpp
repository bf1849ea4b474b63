#pragma once

#include "query/served.hpp"

namespace halfstep {

struct FilterState {
  /// From rows of the items. Throws InputError for one that the model lacks.
  FilterState(const Served& served, const ListOptions& options);

  /// The model that it was made for.
  std::weak_ptr<const Model> owner;
  /// For each item 0, or -infinity if it may not be listed.
  Array<float> mask;
  /// That plus the items' biases, in a model with those.
  Array<float> biased;
  bool leaves_nothing = false;
  std::vector<std::string> warnings;
};

ItemFilter filter_by_ids(const Served& served, const std::optional<std::vector<std::string>>& allow,
                         const std::vector<std::string>& block);
/// The default filter, if the options rule nothing out.
ItemFilter filter_by_rows(const Served& served, const ListOptions& options);
/// Throws InputError if it was made for another model.
void check_owner(const Served& served, const ItemFilter& filter);

/// Throws InputError unless all are below `count`. `what` is "user" or "item".
void check_rows(std::span<const Index> rows, Offset count, const char* what);
/// Says how many of the ids `items` lack, if any. `what` is where they came from.
std::vector<std::string> warnings_of_unknown_items(const Ids& items, const std::vector<std::string>& ids,
                                                   std::string_view what);

}  // namespace halfstep
