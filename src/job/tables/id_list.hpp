#pragma once

#include "halfstep/observer.hpp"

namespace halfstep {

/// The ids in a file of one a line, as it is or in CSV's quotes.
/// It warns of those that `items` lack, and throws InputError if there are no others.
std::vector<std::string> read_item_ids(const std::string& path, const Ids& items, const JobObserver& voice);
/// The rows of those that `items` have.
std::vector<Index> read_item_list(const std::string& path, const Ids& items, const JobObserver& voice);

}  // namespace halfstep
