#pragma once

#include "query/user_system.hpp"

namespace halfstep {

/// With priors for the users of `rows`, against a model of kind als.
NewUsers solve_users(Served& served, const Interactions& rows, Priors priors);
/// A history without users stands for those of its user features.
NewUsers fold_in(Served& served, const Interactions& history);

/// `strangers` get popular items, and `example` is one of them.
std::vector<std::string> warnings_of_history(Offset unknown_item_rows, Offset strangers,
                                             std::string_view example, const std::vector<bool>& described);

}  // namespace halfstep
