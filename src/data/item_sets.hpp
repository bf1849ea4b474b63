#pragma once

#include <algorithm>
#include <span>

#include "base/bucket.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// Each user's distinct items, in ascending order. Several threads may erase, each from its own users.
class ItemSets {
 public:
  explicit ItemSets(const Interactions& data)
      : gap_(data.items.size()), cells_(data.entries.size()), sizes_(data.users.size()) {
    Buckets users(std::ssize(data.entries), data.users.size(),
                  [&](Offset i) { return data.entries[i].user; });
    users.fill([&](Offset i, Offset place) { cells_[place] = data.entries[i].item; });
    starts_ = users.offsets();
    parallel_for(data.users.size(), 16 * kRowBlock, [&](Index user) {
      Index* const first = cells_.data() + starts_[user];
      Index* const last = first + rows_of(user);
      std::sort(first, last);
      end_at(user, std::unique(first, last), last);
    });
  }

  std::span<const Index> operator[](Index user) const {
    return {cells_.data() + starts_[user], static_cast<std::size_t>(sizes_[user])};
  }
  /// With the repeats.
  [[nodiscard]] Offset rows_of(Index user) const { return starts_[user + 1] - starts_[user]; }

  /// All the sets, with gap() in the cells between them.
  [[nodiscard]] std::span<const Index> cells() const { return cells_; }
  [[nodiscard]] Index gap() const { return gap_; }

  template <class Goes>
  void erase_if(Index user, const Goes& goes) {
    Index* const first = cells_.data() + starts_[user];
    Index* const last = first + sizes_[user];
    end_at(user, std::remove_if(first, last, goes), last);
  }

 private:
  void end_at(Index user, Index* end, Index* old_end) {
    std::fill(end, old_end, gap_);
    sizes_[user] = static_cast<Index>(end - (cells_.data() + starts_[user]));
  }

  Index gap_;
  Array<Index> cells_;
  Array<Index> sizes_;
  Array<Offset> starts_;
};

}  // namespace halfstep
