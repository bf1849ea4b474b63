#pragma once

#include "query/served.hpp"

namespace halfstep {

NewUsers fold_in(Served& served, const Interactions& history);

/// `strangers` get popular items, and `example` is one of them.
std::vector<std::string> warnings_of_history(Offset unknown_item_rows, Offset strangers,
                                             std::string_view example);

}  // namespace halfstep
