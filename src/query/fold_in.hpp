#pragma once

#include "halfstep/matrix.hpp"
#include "kernels/common/als/row_system.hpp"
#include "query/served.hpp"

namespace halfstep {

/// Users' rows as training would take them: of the model's items alone, and merged by its rules.
struct History {
  /// Throws InputError if the model cannot solve users from these.
  History(const Model& model, const Interactions& rows);

  /// The users of the rows, by the model's items.
  HostSparse<float> entries;
  Offset unknown_item_rows = 0;
};

/// One user's system against the model's items, and the target of each of their entries.
struct UserSystem {
  UserSystem(const Served& served, const History& history, Index user);

  std::vector<float> targets;
  RowSystem system;
};

NewUsers fold_in(Served& served, const Interactions& history);

/// `strangers` get popular items, and `example` is one of them.
std::vector<std::string> warnings_of_history(Offset unknown_item_rows, Offset strangers,
                                             std::string_view example);

}  // namespace halfstep
