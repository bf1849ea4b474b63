#pragma once

#include <string>
#include <vector>

#include "halfstep/interactions.hpp"
#include "query/row_lists.hpp"

namespace halfstep {

/// A table of pairs, as each of its users' items among a model's.
class PairLists {
 public:
  /// `what` is the table's name, for a warning of items that `items` lack.
  PairLists(const Interactions& pairs, const Ids& items, std::string_view what);

  /// Empty for a user who is in no pair.
  [[nodiscard]] std::span<const Index> of(std::string_view user) const;

  [[nodiscard]] const Ids& users() const { return users_; }

  std::vector<std::string> warnings;

 private:
  Ids users_;
  RowLists items_;
};

}  // namespace halfstep
