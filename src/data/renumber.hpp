#pragma once

// The same interactions under other sets of ids.

#include "device/matrix.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// `users` and `items` have every id that an entry uses.
void renumber(Interactions& data, Ids users, Ids items);
/// The entries of `items` alone, under those ids.
Interactions with_known_items(const Interactions& data, const Ids& items);
void drop_unused_ids(Interactions& data, Axis axis);

}  // namespace halfstep
