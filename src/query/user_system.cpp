#include "query/user_system.hpp"

#include "als/degree_weights.hpp"
#include "als/objective.hpp"
#include "comm/collectives.hpp"
#include "data/features.hpp"
#include "device/backends.hpp"

namespace halfstep {
namespace {

/// As a shard would hold them.
std::vector<float> encoded(const Model& model, const Objective& objective, std::span<const Index> items,
                           std::span<const float> given) {
  const Degrees& degrees = model.degrees;
  const double own_weight =
      degrees.scale * degree_to(std::ssize(items), degrees.mean_of_users, -model.options.user_power);
  std::vector<float> values;
  values.reserve(given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    float& value = values.emplace_back(objective.encode(given[i]));
    if (model.options.weighs_by_degree()) {
      const double weight =
          degree_to(model.items.counts[items[i]], degrees.mean_of_items, -model.options.item_power);
      value = static_cast<float>(own_weight * weight * value);
    }
    std::ignore = objective.largest_coefficient(std::abs(value));
  }
  return values;
}

/// Adds the entries' targets to `targets`, and turns `pull` from the prior into its part of b.
RowSystem system_of(const Served& served, std::span<const Index> items, std::span<const float> given,
                    std::vector<float>& targets, Eigen::VectorXd& pull) {
  const StoredSide& fixed = served.model.items;
  const Objective objective(served.facts().options, served.facts().data.mean_value);
  const std::vector<float> values = encoded(served.facts(), objective, items, given);
  double magnitude = 0;
  for (const float value : values) magnitude += std::abs(value);
  for (const Offset item : items)
    std::ignore = served.model.solved_items.part(item * fixed.width, (item + 1) * fixed.width);
  const std::array<Offset, 2> offsets{0, std::ssize(items)};
  const RowTerms terms = objective.row_terms(offsets[1], magnitude, served.warm_items());
  const std::vector<float> no_spectrum(fixed.width);
  const RowProblem problem{.entries = {offsets.data(), items.data(), values.data(), 1},
                           .confidence_of = objective.weighting(),
                           .terms = &terms,
                           .fixed = {const_cast<float*>(served.model.solved_items.unchecked().data())},
                           .fixed_bias = objective.biased ? fixed.bias.all().data() : nullptr,
                           .spectrum = objective.implicit() ? no_spectrum.data() : nullptr,
                           .solved = {nullptr, 1, fixed.width, fixed.width}};
  for (Offset entry = 0; entry < offsets[1]; ++entry) targets.push_back(problem.terms_of(entry).target);

  // The table is neither stretched nor in an eigenbasis, as a kernel's is. These two terms make up for that.
  RowSystem system(problem, 0);
  system.a.diagonal().head(fixed.width).array() += terms.ridge * (objective.rating_scale - 1);
  if (objective.implicit()) system.a += Eigen::MatrixXd::Map(served.gram().data(), fixed.width, fixed.width);
  pull *= terms.ridge;
  pull.head(fixed.width) *= objective.rating_scale;
  system.b += pull;
  return system;
}

Eigen::VectorXd prior_of(const Side& priors, Offset user, const TrainOptions& options) {
  Eigen::VectorXd mean = Eigen::VectorXd::Zero(options.factors + (options.bias ? 1 : 0));
  if (priors.factors.empty()) return mean;
  std::copy_n(&priors.factors[user * options.factors], options.factors, mean.data());
  if (options.bias) mean[options.factors] = priors.bias[user];
  return mean;
}

}  // namespace

Priors::Priors(const Side& side, const TrainOptions& options, const Catalogue* catalogue, const Ids& ids,
               const char* name) try {
  if (!side.features && catalogue != nullptr) refuse("the model was trained without any");
  if (!side.features) return;
  const Catalogue none;
  const CatalogueIndex index(catalogue != nullptr ? *catalogue : none, side.features);
  const std::vector<Index> places = ids.rows_in(index.ids());
  means = prior_means(*side.features, features_of(*side.features, index, places), options);
  for (const Index place : places) described.push_back(place >= 0);
} catch (const InputError& error) {
  refuse("--{}-features: {}", name, error.what());
}

History::History(const Model& model, const Interactions& rows) {
  if (model.options.feedback == Feedback::kExplicit && rows.values == ValueKind::kNone)
    refuse("an explicit model needs ratings, and the history has no value column");
  check_entries(rows);
  // They are merged under their own ids, which are few, and which lie in the same order as the model's.
  const std::vector<Index> items = StoredIds(model.items.ids).rows_of(rows.items);
  Interactions known{.users = rows.users, .items = rows.items, .values = rows.values, .keeps_ids = true};
  std::ranges::copy_if(rows.entries, std::back_inserter(known.entries),
                       [&](const Entry& entry) { return items[entry.item] >= 0; });
  unknown_item_rows = std::ssize(rows.entries) - std::ssize(known.entries);
  const MergeRules rules = merge_rules(model.options);
  if (std::ranges::all_of(known.entries,
                          [&](const Entry& entry) { return rules.drop_zeros && entry.value == 0; })) {
    entries = {.rows = rows.users.size(), .offsets = Array<Offset>(Offset{rows.users.size()} + 1, 0)};
  } else {
    const std::unique_ptr<Backend> host = cpu::make_backend();
    entries =
        with_own_errors([&] { return merge_ratings(*host, *single_rank(), std::move(known), rules).own; });
  }
  entries.columns = model.items.ids.size();
  for (Index& item : entries.indices) item = items[item];
}

Eigen::VectorXd solved_column(const Served& served, Index item) {
  const Offset factors = served.model.items.width;
  Eigen::VectorXd y = Eigen::VectorXd::Ones(factors + (served.facts().options.bias ? 1 : 0));
  std::ranges::copy(served.model.solved_items.part(item * factors, (item + 1) * factors), y.data());
  return y;
}

UserSystem::UserSystem(const Served& served, const History& history, Index user, const Side& priors)
    : pull(prior_of(priors, user, served.facts().options)),
      options_(served.facts().options),
      system_(system_of(served, history.items_of(user), history.values_of(user), targets, pull)) {}

Eigen::VectorXf UserSystem::solve() const {
  Eigen::VectorXf x(system_.b.size());
  float* bias = options_.bias ? &x[options_.factors] : nullptr;
  RowResult result{};
  const RowProblem problem{.fixed_bias = bias,
                           .sweeps = options_.nonnegative ? 1 : 0,
                           .solved = {x.data(), 1, options_.factors, options_.factors},
                           .solved_bias = bias,
                           .results = &result};
  RowSystem(system_).solve_into(problem.to_convergence(), 0);
  return x;
}

Eigen::VectorXd UserSystem::inverse_times(Eigen::VectorXd v) const {
  if (!options_.nonnegative) return system_.solve(v);
  const Eigen::VectorXf x = solve();
  RowSystem free = system_;
  for (int i = 0; i < options_.factors; ++i) {
    if (x[i] > 0) continue;
    free.a.row(i).setZero();
    free.a.col(i).setZero();
    free.a(i, i) = 1;
    v[i] = 0;
  }
  return free.solve(v);
}

}  // namespace halfstep
