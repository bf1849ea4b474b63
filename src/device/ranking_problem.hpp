#pragma once

#include <cmath>

#include "device/matrix.hpp"
#include "halfstep/query.hpp"

namespace halfstep {

/// For each query, the `top` items with the largest query . item + item_offsets[item], in float32.
struct RankingProblem {
  Rows queries;
  Rows items;
  /// -infinity keeps an item out of every list.
  const float* item_offsets = nullptr;
  /// A row for each query, of the items to keep out of its list, in rising order. It has no values.
  CsrView excluded;
  int top = 0;
  /// `top` slots for each query, filled as in Lists.
  ScoredItem* lists = nullptr;
};

/// What an empty slot holds. Any item that may be listed scores higher.
HALFSTEP_SHARED ScoredItem no_item() { return {-1, -INFINITY}; }

/// The order of a list.
HALFSTEP_SHARED bool ranks_before(const ScoredItem& a, const ScoredItem& b) {
  return a.score != b.score ? a.score > b.score : a.item < b.item;
}

}  // namespace halfstep
