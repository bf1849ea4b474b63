#include "als/als.hpp"
#include "core/fail.hpp"
#include "halfstep/query.hpp"

namespace halfstep {
namespace {

/// The rows of items that the model knows, under the model's item ids.
Interactions known_rows(const Interactions& history, const Ids& items) {
  const std::vector<Index> rows = history.items.rows_in(items);
  Interactions known{history.users, items, {}, history.values, {}};
  for (std::size_t i = 0; i < history.entries.size(); ++i) {
    const auto [user, item, value] = history.entries[i];
    if (rows.at(item) < 0) continue;
    known.entries.push_back({user, rows[item], value});
    if (!history.times.empty()) known.times.push_back(history.times[i]);
  }
  return known;
}

Side solve_users(Context& context, Communicator& alone, const Model& model, Ratings& ratings) {
  TrainOptions options = model.options;
  options.solver = Solver::kExact;
  ratings.summary.mean_value = model.data.mean_value;
  Als als(context, alone, ratings, options);
  als.start_from({}, model.items);
  als.half_step(Axis::kUsers);
  return als.shard(Axis::kUsers).collect(alone);
}

}  // namespace

NewUsers fold_in(Context& context, const Model& model, const Interactions& history) {
  const ThreadScope threads(context.threads());
  if (model.kind() == ModelKind::kNmf) refuse("--history needs a model of kind als or sequence, not nmf");
  if (model.options.feedback == Feedback::kExplicit && history.values == ValueKind::kNone)
    refuse("an explicit model needs ratings, and the history has no value column");
  Interactions known = known_rows(history, model.items.ids);
  const std::shared_ptr<Communicator> alone = single_rank();
  agree_on_ids(*alone, known);

  const std::size_t count = history.users.size();
  NewUsers fresh{{{},
                  Array<float>(count * model.options.factors, 0.0F),
                  Array<float>(model.options.bias ? count : 0, 0.0F)},
                 Array<Offset>(count + 1, 0),
                 {},
                 std::ssize(history.entries) - std::ssize(known.entries)};
  if (!known.entries.empty()) {
    MergeRules rules = merge_rules(model.options);
    rules.keep_ids = true;
    Ratings ratings = merge_ratings(context, *alone, known, rules);
    fresh.users = solve_users(context, *alone, model, ratings);
    fresh.seen_offsets = std::move(ratings.offsets);
    fresh.seen_items = std::move(ratings.columns);
  }
  fresh.users.ids = history.users;
  return fresh;
}

}  // namespace halfstep
