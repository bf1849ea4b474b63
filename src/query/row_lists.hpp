#pragma once

#include <algorithm>
#include <span>

#include "halfstep/array.hpp"

namespace halfstep {

/// For each of some subjects, ascending rows of a side. Without offsets, every list is empty.
struct RowListsView {
  std::span<const Offset> offsets;
  std::span<const Index> rows;

  std::span<const Index> operator[](Offset subject) const {
    if (offsets.empty()) return {};
    return rows.subspan(offsets[subject], offsets[subject + 1] - offsets[subject]);
  }
};

struct RowLists {
  Array<Offset> offsets{0};
  Array<Index> rows;

  void add(std::span<const Index> list) {
    rows.insert(rows.end(), list.begin(), list.end());
    offsets.push_back(std::ssize(rows));
  }
  [[nodiscard]] RowListsView view() const { return {offsets, rows}; }
};

/// Adds the ascending `more` to the ascending `rows`, which stay distinct.
inline void unite(Array<Index>& rows, std::span<const Index> more) {
  const auto middle = rows.insert(rows.end(), more.begin(), more.end());
  std::inplace_merge(rows.begin(), middle, rows.end());
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
}

}  // namespace halfstep
