#pragma once

#include <algorithm>
#include <span>

#include "halfstep/interactions.hpp"

namespace halfstep {

/// Each user's distinct items. Several threads may erase, each from its own users.
class ItemSets {
 public:
  explicit ItemSets(const Interactions& data);

  std::span<const Index> operator[](Index user) const {
    return {cells_.data() + starts_[user], static_cast<std::size_t>(sizes_[user])};
  }
  /// With the repeats.
  [[nodiscard]] Offset rows_of(Index user) const { return starts_[user + 1] - starts_[user]; }

  /// All the sets, with gap() in the cells between them.
  [[nodiscard]] std::span<const Index> cells() const { return cells_; }
  [[nodiscard]] Index gap() const { return gap_; }

  /// Puts each set in ascending order.
  void sort();

  template <class Goes>
  void erase_if(Index user, const Goes& goes) {
    Index* const first = cells_.data() + starts_[user];
    Index* const last = first + sizes_[user];
    Index* const end = std::remove_if(first, last, goes);
    if (end == last) return;
    std::fill(end, last, gap_);
    sizes_[user] = static_cast<Index>(end - first);
  }

 private:
  /// Makes the sets of a group of users, whose items lie in the cells from `start` on. `members` says whose
  /// each is, counting from the first user.
  void make_sets(Index first_user, Index users, Offset start, std::span<const std::uint16_t> members);

  Index gap_;
  Array<Index> cells_;
  Array<Index> sizes_;
  Array<Offset> starts_;
};

}  // namespace halfstep
