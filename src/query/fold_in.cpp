#include "als/als.hpp"
#include "base/fail.hpp"
#include "data/renumber.hpp"
#include "sequence/events.hpp"

namespace halfstep {
namespace {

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
  Interactions known = with_known_items(history, model.items.ids);
  const std::shared_ptr<Communicator> alone = single_rank();
  agree_on_ids(*alone, known);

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
    fresh = {solve_users(context, *alone, model, ratings), std::move(ratings.offsets),
             std::move(ratings.columns)};
  }
  fresh.unknown_item_rows = std::ssize(history.entries) - std::ssize(known.entries);
  fresh.users.ids = history.users;
  return fresh;
}

}  // namespace halfstep
