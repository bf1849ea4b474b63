#include "als/half_step.hpp"
#include "base/fail.hpp"
#include "data/renumber.hpp"
#include "halfstep/query.hpp"
#include "sequence/events.hpp"

namespace halfstep {
namespace {

/// One exact half-step against the model's items.
Side solve_users(Backend& backend, Communicator& alone, const Model& model, const Ratings& ratings) {
  TrainOptions options = model.options;
  options.solver = Solver::kExact;
  options.precision = Precision::kFp32;
  const Objective objective(options, model.data.mean_value);

  const Layout item_layout(ratings.item_counts, 0, 1);
  Factors items(backend, item_layout, options.factors, options.bias);
  items.assign(alone, ratings.items, model.items);
  items.measure(alone);
  const std::unique_ptr<Exchange> exchange = alone.connect_hosts();
  FixedSide fixed(backend, alone, *exchange, items, objective.feedback, options.precision);

  const Layout user_layout(ratings.user_counts, 0, 1);
  const Array<Entry> entries =
      positioned(ratings, user_layout, item_layout, [&](float value) { return objective.encode(value); });
  const Shard shard(backend, Axis::kUsers, user_layout, item_layout, entries);
  Factors users(backend, user_layout, options.factors, options.bias);
  Workroom room;
  HalfStep step(backend, shard, {options, largest_value_of(entries)}, room);
  const FixedView view = fixed.prepare(Lacking::kLeftToRidge, objective.stretch());
  check_solved(step.solve(users, [&](std::size_t /*batch*/) { return view; }));
  return users.collect(alone);
}

}  // namespace

NewUsers fold_in(Context& context, const Model& model, const Interactions& history) {
  const ThreadScope threads(context.threads());
  if (model.kind() == ModelKind::kNmf) refuse("--history needs a model of kind als or sequence, not nmf");
  if (model.options.feedback == Feedback::kExplicit && history.values == ValueKind::kNone)
    refuse("an explicit model needs ratings, and the history has no value column");
  Interactions known = with_known_items(history, model.items.ids);
  const std::shared_ptr<Communicator> alone = single_rank();
  check_entries(known);

  NewUsers fresh;
  if (model.network) {
    fresh = run_network(context, model, known, model.network->options.file_order);
  } else if (known.entries.empty()) {
    const std::size_t count = history.users.size();
    fresh.users = {{},
                   Array<float>(count * model.options.factors, 0.0F),
                   Array<float>(model.options.bias ? count : 0, 0.0F)};
    fresh.seen_offsets.assign(count + 1, 0);
  } else {
    known.keeps_ids = true;
    Ratings ratings = merge_ratings(context, *alone, known, merge_rules(model.options));
    fresh = {solve_users(context.backend(), *alone, model, ratings), std::move(ratings.own.offsets),
             std::move(ratings.own.indices)};
  }
  fresh.unknown_item_rows = std::ssize(history.entries) - std::ssize(known.entries);
  fresh.users.ids = history.users;
  return fresh;
}

}  // namespace halfstep
