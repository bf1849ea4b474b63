#pragma once

// A new user's least-squares problem against a model's items, in float64 on the host.

#include "halfstep/matrix.hpp"
#include "kernels/common/als/row_system.hpp"
#include "query/served.hpp"

namespace halfstep {

/// Users' rows as training would take them: of the model's items alone, and merged by its rules.
struct History {
  /// Throws InputError if the model cannot solve users from these.
  History(const Model& model, const Interactions& rows);

  [[nodiscard]] std::span<const Index> items_of(Index user) const { return part_of(entries.indices, user); }
  [[nodiscard]] std::span<const float> values_of(Index user) const { return part_of(entries.values, user); }

  /// The users of the rows, by the model's items.
  HostSparse<float> entries;
  Offset unknown_item_rows = 0;

 private:
  template <class T>
  [[nodiscard]] std::span<const T> part_of(const Array<T>& cells, Index user) const {
    return {cells.data() + entries.offsets[user], cells.data() + entries.offsets[user + 1]};
  }
};

/// An item's factors as users are solved against them, with a trailing 1 if there are biases.
Eigen::VectorXd solved_column(const Served& served, Index item);

/// What a side's features say of some ids, as factors and biases.
struct Priors {
  /// Both are empty for a side without features. `catalogue` may be null. `name` is "user" or "item".
  /// Throws InputError if it does not fit the model.
  Priors(const Side& side, const TrainOptions& options, const Catalogue* catalogue, const Ids& ids,
         const char* name);

  Side means;
  /// Whether the catalogue has each.
  std::vector<bool> described;
};

class UserSystem {
 public:
  /// The user must have entries. `priors` has a row for each of the history's users, or none.
  UserSystem(const Served& served, const History& history, Index user, const Side& priors);

  /// The factors, and then any bias.
  [[nodiscard]] Eigen::VectorXf solve() const;
  /// A^-1 v. A non-negative factor that solve() leaves at 0 takes no part in it.
  [[nodiscard]] Eigen::VectorXd inverse_times(Eigen::VectorXd v) const;

  /// b is the sum of these times the entries' columns, and the prior's pull.
  std::vector<float> targets;
  Eigen::VectorXd pull;

 private:
  const TrainOptions& options_;
  RowSystem system_;
};

}  // namespace halfstep
