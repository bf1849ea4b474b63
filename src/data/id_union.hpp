#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "halfstep/ids.hpp"

namespace halfstep {

struct IdUnion {
  Ids ids;
  /// For each set, the row of each of its ids.
  std::vector<Array<Index>> rows;
};

/// Merges any number of sets in one pass, on all threads. Each is the lines() of some Ids.
IdUnion unite(std::span<const std::string_view> sets);

}  // namespace halfstep
