#pragma once

#include <algorithm>
#include <span>

#include "device/ranking_problem.hpp"

namespace halfstep::cpu {

/// A list while it is made: a heap with its worst item on top.
struct BestItems {
  std::span<ScoredItem> heap;
  /// They ascend.
  std::span<const Index> excluded;

  void clear() const { std::ranges::fill(heap, no_item()); }
  [[nodiscard]] float threshold() const { return heap.front().score; }

  void offer(const ScoredItem& candidate) const {
    if (!ranks_before(candidate, heap.front()) || std::ranges::binary_search(excluded, candidate.item))
      return;
    std::ranges::pop_heap(heap, ranks_before);
    heap.back() = candidate;
    std::ranges::push_heap(heap, ranks_before);
  }

  void finish() const { std::ranges::sort_heap(heap, ranks_before); }
};

}  // namespace halfstep::cpu
