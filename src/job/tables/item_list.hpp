#pragma once

#include "halfstep/observer.hpp"

namespace halfstep {

/// The rows of the items in a file of one id a line, as it is or in CSV's quotes.
/// Unknown ids are left out with a warning. Throws InputError if there are no others.
std::vector<Index> read_item_list(const std::string& path, const Ids& items, const JobObserver& voice);

}  // namespace halfstep
