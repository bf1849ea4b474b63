#pragma once

// Files of one id a line, as it is or in CSV's quotes.

#include "device/matrix.hpp"
#include "halfstep/observer.hpp"
#include "model/stored_ids.hpp"

namespace halfstep {

/// A first line that is none of `known`, and names a column of that side, is a header. There may then be
/// other columns too.
std::vector<std::string> read_id_list(const std::string& path, Axis axis, const StoredIds& known);

// These two warn of the ids that `items` lack.
/// Throws InputError if there are no others.
std::vector<std::string> read_allowed(const std::string& path, const Ids& items, const JobObserver& voice);
std::vector<std::string> read_blocked(const std::string& path, const Ids& items, const JobObserver& voice);

}  // namespace halfstep
