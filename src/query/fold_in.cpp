#include "query/fold_in.hpp"

#include "als/half_step.hpp"
#include "data/catalogue_index.hpp"
#include "data/renumber.hpp"
#include "data/sharding.hpp"
#include "sequence/events.hpp"

namespace halfstep {
namespace {

Side zeros_for(const TrainOptions& options, std::size_t users) {
  return {{}, Array<float>(users * options.factors, 0.0F), Array<float>(options.bias ? users : 0, 0.0F)};
}

Side solve_on_host(const Served& served, const History& history, const Priors& priors) {
  const TrainOptions& options = served.facts().options;
  Side users = zeros_for(options, history.entries.rows);
  // All threads make it, where within the loop one would.
  if (options.feedback == Feedback::kImplicit && !history.entries.values.empty()) std::ignore = served.gram();
  parallel_for(static_cast<Index>(history.entries.rows), 1, [&](Index user) {
    const Offset at = Offset{user} * options.factors;
    if (history.items_of(user).empty()) {
      if (priors.described.empty() || !priors.described[user]) return;
      std::copy_n(&priors.means.factors[at], options.factors, &users.factors[at]);
      if (options.bias) users.bias[user] = priors.means.bias[user];
      return;
    }
    const Eigen::VectorXf x = UserSystem(served, history, user, priors.means).solve();
    if (!x.allFinite()) fail("a user of the history could not be solved in float32");
    std::copy_n(x.data(), options.factors, &users.factors[at]);
    if (options.bias) users.bias[user] = x[options.factors];
  });
  return users;
}

/// One exact half-step against the model's items.
Side solve_on_backend(Backend& backend, const Served& served, const Ids& ids, const HostSparse<float>& own) {
  const std::shared_ptr<Communicator> alone = single_rank();
  TrainOptions options = served.facts().options;
  options.solver = Solver::kExact;
  options.precision = Precision::kFp32;
  const Objective objective(options, served.facts().data.mean_value);
  const Side& fixed_items = served.whole_items();
  Ratings ratings{.users = ids, .user_counts = Array<Offset>(own.rows), .own = own};
  std::adjacent_difference(own.offsets.begin() + 1, own.offsets.end(), ratings.user_counts.begin());
  ratings.item_counts = Popularity::counts_of(*alone, own.indices, fixed_items.ids.size());

  const Layout item_layout(ratings.item_counts, 0, 1);
  Factors items(backend, item_layout, options.factors, options.bias);
  items.assign(*alone, fixed_items.ids, fixed_items);
  items.measure(*alone);
  const std::unique_ptr<Exchange> exchange = alone->connect_hosts();
  FixedSide fixed(backend, *alone, *exchange, items, options);

  const Layout user_layout(ratings.user_counts, 0, 1);
  const Array<Entry> entries =
      positioned(ratings, user_layout, item_layout, [&](float value) { return objective.encode(value); });
  const Shard shard(backend, Axis::kUsers, user_layout, item_layout, entries);
  Factors users(backend, user_layout, options.factors, options.bias);
  Workroom room;
  HalfStep step(backend, shard, {options, largest_value_of(entries)}, room);
  const FixedView view = fixed.prepare(Lacking::kLeftToRidge, objective.stretch());
  check_solved(step.solve(users, [&](std::size_t /*batch*/) { return view; }));
  return users.collect(*alone);
}

/// Whether a half-step needs nothing but the items' factors and the options.
bool is_plain(const Model& model) { return !model.keeps_counts() && !model.users.features; }

NewUsers follow_events(Served& served, const Interactions& history, bool file_order) {
  const Interactions known = with_known_items(history, served.facts().items.ids);
  check_entries(known);
  const auto run = [&](Context& context, const auto&...) {
    return run_network(context, served.facts(), known, file_order);
  };
  NewUsers fresh;
  if (served.devices.host_takes(history.users.size())) {
    Context cpu({.device = Device::kCpu, .threads = served.devices.threads()});
    fresh = run(cpu);
  } else {
    fresh = served.devices.on_backend(run);
  }
  fresh.unknown_item_rows = std::ssize(history.entries) - std::ssize(known.entries);
  return fresh;
}

}  // namespace

NewUsers solve_users(Served& served, const Interactions& rows, Priors priors) {
  History history(served.facts(), rows);
  HostSparse<float>& entries = history.entries;
  const bool on_host =
      entries.values.empty() || served.devices.host_takes(entries.rows) || !is_plain(served.facts());
  Side users = on_host ? solve_on_host(served, history, priors)
                       : served.devices.on_backend([&](Context& context, auto&) {
                           return solve_on_backend(context.backend(), served, rows.users, entries);
                         });
  users.ids = rows.users;
  return {std::move(users), std::move(entries.offsets), std::move(entries.indices), history.unknown_item_rows,
          std::move(priors.described)};
}

NewUsers fold_in(Served& served, const Interactions& history) {
  const Model& model = served.facts();
  if (model.kind() == ModelKind::kNmf) refuse("--history needs a model of kind als or sequence, not nmf");
  const Catalogue* catalogue = history.catalogues.users.get();
  if (history.users.size() == 0 && catalogue != nullptr && !catalogue->ids.empty())
    return fold_in(served, {.users = CatalogueIndex(*catalogue, model.users.features).ids(),
                            .catalogues = history.catalogues});
  Priors priors(model.users, model.options, catalogue, history.users, "user");
  if (!model.network) return solve_users(served, history, std::move(priors));
  NewUsers fresh = follow_events(served, history, model.network->options.file_order);
  fresh.users.ids = history.users;
  return fresh;
}

NewUsers fold_in(Context& context, const Model& model, const Interactions& history) {
  const ThreadScope threads(context.threads());
  Served served(open_model(model), context);
  return fold_in(served, history);
}

std::vector<std::string> warnings_of_history(Offset unknown_item_rows, Offset strangers,
                                             std::string_view example, const std::vector<bool>& described) {
  std::vector<std::string> texts;
  if (unknown_item_rows > 0)
    texts.push_back(
        fmt::format("skipped {} of the history's rows, whose items the model lacks", unknown_item_rows));
  if (strangers > 0) {
    texts.push_back(
        fmt::format("popular items are listed for {} of the new users, such as {}, whose history has no item "
                    "of the model",
                    strangers, shown(example)));
  }
  if (const auto bare = std::ranges::count(described, false); bare > 0)
    texts.push_back(fmt::format(
        "the model has user features, and --user-features gives none for {} of these users", bare));
  return texts;
}

std::vector<std::string> NewUsers::warnings() const {
  std::vector<Index> strangers;
  for (Index user = 0; user < users.ids.size(); ++user) {
    if (!is_placed(user)) strangers.push_back(user);
  }
  return warnings_of_history(unknown_item_rows, std::ssize(strangers),
                             strangers.empty() ? "" : users.ids[strangers[0]], described);
}

}  // namespace halfstep
