#include <cmath>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/runs.hpp"
#include "data/id_runs.hpp"
#include "model/model_part.hpp"
#include "model/stored_features.hpp"

namespace halfstep {
namespace {

template <class Change>
ModelPart change_spread_arrays(ModelPart model, const Change& change) {
  for (Side* side : {&model.users, &model.items}) {
    change(side->factors);
    change(side->bias);
    change(side->unscaled);
  }
  change(model.seen_items);
  return model;
}

void check_finite(std::span<const float> numbers) {
  parallel_for(numbers.size(), kEntryBlock, [&](std::size_t i) {
    if (!std::isfinite(numbers[i])) refuse("the model holds a number that is not finite");
  });
}

}  // namespace

std::string Metrics::summary() const {
  return rmse ? fmt::format("rmse {:.4f}", *rmse) : fmt::format("ndcg {:.4f}", ndcg);
}

double median_seconds(std::span<const Iteration> history) {
  if (history.empty()) return 0;
  std::vector<Iteration> sorted(history.begin(), history.end());
  std::ranges::sort(sorted, {}, &Iteration::seconds);
  return (sorted[(sorted.size() - 1) / 2].seconds + sorted[sorted.size() / 2].seconds) / 2;
}

double Model::score(Index user, Index item) const {
  const auto row = [&](const Side& side, Offset number) {
    return std::span(side.factors).subspan(number * options.factors, options.factors);
  };
  return score_of(users.bias.empty() ? mean : mean + users.bias[user] + items.bias[item], row(users, user),
                  row(items, item));
}

double score_of(double baseline, std::span<const float> user, std::span<const float> item) {
  for (std::size_t i = 0; i < user.size(); ++i) baseline += double{user[i]} * item[i];
  return baseline;
}

void check_options(const Model& model) {
  const TrainOptions& options = model.options;
  if (!options.feedback || !options.regularization || !options.duplicates)
    refuse("the model's options are not resolved");
}

void check_factors(const Model& model) {
  const TrainOptions& options = model.options;
  check_options(model);
  if (model.kept_iteration < 0 || model.kept_iteration > std::ssize(model.history))
    refuse("the model's kept iteration is not in its history");
  for (const Side* side : {&model.users, &model.items}) {
    if (std::ssize(side->factors) != Offset{side->ids.size()} * options.factors ||
        std::ssize(side->bias) != (options.bias ? side->ids.size() : 0)) {
      refuse("the model's factors and biases do not fit its ids");
    }
    check_finite(side->factors);
    check_finite(side->bias);
    if (!side->basis.empty() && std::ssize(side->basis) != Offset{options.factors} * options.factors)
      refuse("the model's basis does not fit its factors");
    check_finite(side->basis);
    if (side->features) check_features(*side->features, options);
  }
  const Side& items = model.items;
  if (items.unscaled.size() != (options.popularity_power != 0 ? items.factors.size() : 0) ||
      std::ssize(items.counts) != (model.keeps_counts() ? items.ids.size() : 0)) {
    refuse("the model's counts and unscaled factors do not fit its items");
  }
  check_finite(items.unscaled);
  if (!model.network) return;
  each_weight(model, [](const char* name, const Array<float>& weights, const std::vector<Offset>& shape) {
    if (std::ssize(weights) != shape[0] * shape[1]) refuse("{} does not fit the model", name);
    check_finite(weights);
  });
}

void check_model(const Model& model) {
  check_factors(model);
  check_seen_items(model, model.data.entries);
}

void check_seen_items(const Model& model, Offset entries) {
  const Array<Offset>& offsets = model.seen_offsets;
  if (std::ssize(offsets) != Offset{model.users.ids.size()} + 1 || offsets[0] != 0 ||
      !std::ranges::is_sorted(offsets) || offsets.back() != std::ssize(model.seen_items) ||
      offsets.back() != entries) {
    refuse("the model's seen items do not fit its users");
  }
  parallel_for(model.users.ids.size(), kRowBlock, [&](Index user) {
    Index before = -1;
    for (const Index item : model.seen_by(user)) {
      if (item <= std::exchange(before, item) || item >= model.items.ids.size())
        refuse("the model's seen items are out of order");
    }
  });
}

Array<Offset> offsets_in_whole(Communicator& ranks, std::span<const Offset> of_run) {
  const Offset before = cuts_of_runs(ranks, of_run.back())[ranks.rank()];
  Array<Offset> offsets(of_run.size() - (ranks.rank() + 1 < ranks.size() ? 1 : 0));
  parallel_for(offsets.size(), kEntryBlock, [&](std::size_t i) { offsets[i] = before + of_run[i]; });
  return offsets;
}

Model assemble(Communicator& ranks, ModelPart part) {
  part.users.ids = join_runs(ranks, std::move(part.users.ids));
  part.seen_offsets = concatenate_on_all(ranks, offsets_in_whole(ranks, part.seen_offsets));
  return change_spread_arrays(std::move(part),
                              [&](auto& array) { array = concatenate_on_first(ranks, std::move(array)); });
}

ModelPart without_arrays(ModelPart part) {
  return change_spread_arrays(std::move(part), []<class T>(Array<T>& array) { array = Array<T>(); });
}

}  // namespace halfstep
