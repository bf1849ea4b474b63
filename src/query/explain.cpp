// A user's factors are x = A^-1 (sum of t y) over their entries, so their score for an item z is
//
//     z . x = sum of t (y . A^-1 z)
//
// With biases, z and each y have a trailing 1, and the mean and the item's own bias are added.
// Non-negative factors are such a solution too, of the system without those that are 0.

#include "base/parallel.hpp"
#include "query/fold_in.hpp"

namespace halfstep {
namespace {

Interactions rows_of_user(const Interactions& data, std::string_view user) {
  const std::optional<Index> row = data.users.find(user);
  if (!row) throw UnknownId(fmt::format("the data has no rows of user {}", shown(user)));
  Interactions own{.users = data.users.slice(*row, *row + 1), .items = data.items, .values = data.values};
  for (const Entry& entry : data.entries) {
    if (entry.user == *row) own.entries.push_back({0, entry.item, entry.value});
  }
  return own;
}

}  // namespace

Explanation Recommender::explain(std::string_view user, std::string_view item,
                                 const Interactions& data) const {
  const ThreadScope threads(served_->devices.threads());
  const Model& model = facts();
  const StoredSide& items = served_->model.items;
  if (model.kind() != ModelKind::kAls)
    refuse("explain needs a model of kind als, not {}", name_of(model.kind()));
  const Index target = items.ids.row_of(item, "item");
  const Interactions rows = rows_of_user(data, user);
  const History history(model, rows);
  const Array<Index>& seen = history.entries.indices;
  if (seen.empty())
    refuse("user {} has no entry for any item of the model, so there is nothing to explain", shown(user));

  const Priors priors(model.users, model.options, data.catalogues.users.get(), rows.users, "user");
  const UserSystem own(*served_, history, 0, priors.means);
  Eigen::VectorXd z = solved_column(*served_, target);
  std::ranges::copy(items.row(target), z.data());
  const Eigen::VectorXd weights = own.inverse_times(z);
  Explanation result{.warnings = warnings_of_history(history.unknown_item_rows, 0, "", priors.described)};
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const double contribution = own.targets[i] * weights.dot(solved_column(*served_, seen[i]));
    result.entries.push_back({std::string(items.ids[seen[i]]), contribution});
    result.score += contribution;
  }
  std::ranges::stable_sort(result.entries, std::greater(), &Explanation::Part::contribution);
  if (model.options.bias) result.others = {{"(mean)", model.mean}, {"(item bias)", items.bias[target]}};
  if (model.users.features) result.others.push_back({"(user features)", weights.dot(own.pull)});
  for (const Explanation::Part& part : result.others) result.score += part.contribution;
  return result;
}

std::vector<Explanation::Part> Explanation::parts(int top) const {
  if (top < 1) refuse("--top must be at least 1, not {}", top);
  std::vector<Part> some(entries.begin(), entries.begin() + std::min<Offset>(top, std::ssize(entries)));
  some.insert(some.end(), others.begin(), others.end());
  return some;
}

}  // namespace halfstep
