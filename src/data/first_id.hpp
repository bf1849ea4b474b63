#pragma once

#include <string>

#include "comm/collectives.hpp"
#include "halfstep/ids.hpp"

namespace halfstep {

/// The first of all ranks' ids, or nothing if none has any. Every rank calls it.
inline std::string first_id(Communicator& ranks, const Ids& ids) {
  Array<char> lines;
  if (ids.size() > 0) std::ranges::copy(std::string(ids[0]) + '\n', std::back_inserter(lines));
  lines = concatenate_on_all(ranks, std::move(lines));
  std::string_view first;
  for (std::string_view rest(lines.data(), lines.size()); !rest.empty();) {
    const std::string_view id = rest.substr(0, rest.find('\n'));
    if (first.empty() || Ids::precedes(id, first)) first = id;
    rest.remove_prefix(id.size() + 1);
  }
  return std::string(first);
}

}  // namespace halfstep
