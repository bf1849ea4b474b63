// New users are solved against the old items, and new items against all the users. If there were new items,
// the new users are solved once more, against all.

#include "als/degree_weights.hpp"
#include "als/objective.hpp"
#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "comm/collectives.hpp"
#include "data/features.hpp"
#include "data/renumber.hpp"
#include "halfstep/recommender.hpp"
#include "query/fold_in.hpp"
#include "query/row_lists.hpp"

namespace halfstep {
namespace {

bool is_zero(const Side& side, Offset row, Offset factors) {
  return std::ranges::count(std::span(side.factors).subspan(row * factors, factors), 0) == factors;
}

std::vector<bool> items_with_entries(const Model& model) {
  std::vector<bool> seen(model.items.ids.size());
  for (const Index item : model.seen_items) seen[item] = true;
  return seen;
}

/// An id is new if the model lacks it, or has placed it without any entry: by its features, or at 0, as an
/// empty row of a matrix. A non-negative row may have been trained to 0.
class IsNew {
 public:
  IsNew(const Model& model, Axis axis)
      : model_(model),
        of_users_(axis == Axis::kUsers),
        side_(of_users_ ? model.users : model.items),
        seen_(of_users_ || side_.features ? std::vector<bool>() : items_with_entries(model)) {}

  bool operator()(Index row) const {
    if (row < 0) return true;
    if (!side_.features && !is_zero(side_, row, model_.options.factors)) return false;
    if (of_users_) return model_.seen_by(row).empty();
    return side_.features ? side_.counts[row] == 0 : !seen_[row];
  }

 private:
  const Model& model_;
  bool of_users_;
  const Side& side_;
  std::vector<bool> seen_;
};

/// The new ids of one side: their entries, as a history whose users they are, and their priors.
struct Newcomers {
  Interactions history;
  Priors priors;
  /// Those that the model had placed by their features, and of which nothing more is known, do not count.
  Index count = 0;
  std::vector<std::string> warnings;
};

Interactions rows_of_new(const Model& model, const Ratings& ratings, Axis axis, const IsNew& is_new) {
  const bool of_users = axis == Axis::kUsers;
  const std::vector<Index> rows =
      (of_users ? ratings.users : ratings.items).rows_in((of_users ? model.users : model.items).ids);
  std::vector<bool> fresh;
  fresh.reserve(rows.size());
  for (const Index row : rows) fresh.push_back(is_new(row));
  Interactions history{of_users ? ratings.users : ratings.items, of_users ? ratings.items : ratings.users};
  const HostSparse<float>& own = ratings.own;
  for (Index user = 0; user < own.rows; ++user) {
    for (Offset i = own.offsets[user]; i < own.offsets[user + 1]; ++i) {
      const Entry entry =
          of_users ? Entry{user, own.indices[i], own.values[i]} : Entry{own.indices[i], user, own.values[i]};
      if (fresh[entry.user]) history.entries.push_back(entry);
    }
  }
  drop_unused_ids(history, Axis::kUsers);
  return history;
}

Newcomers find_newcomers(const Model& model, const Ratings& ratings, Axis axis, const Catalogue* catalogue) {
  const Side& side = axis == Axis::kUsers ? model.users : model.items;
  const IsNew is_new(model, axis);
  Interactions history = rows_of_new(model, ratings, axis, is_new);
  Index count = history.users.size();
  const char* name = axis == Axis::kUsers ? "user" : "item";
  std::optional<CatalogueIndex> index;
  if (catalogue != nullptr) {
    Ids described = index.emplace(*catalogue, side.features).ids();
    const std::vector<Index> rows = described.rows_in(side.ids);
    const std::vector<Index> with_entries = described.rows_in(history.users);
    for (std::size_t i = 0; i < rows.size(); ++i) count += rows[i] < 0 && with_entries[i] < 0 ? 1 : 0;
    keep_ids(described, [&](Index i) { return is_new(rows[i]); });
    renumber(history, Ids::united(history.users, described), history.items);
  }
  Priors priors(side, model.options, catalogue, history.users, name);
  // What the model has for an id without entries is its prior.
  const std::vector<Index> rows = history.users.rows_in(side.ids);
  const Offset factors = model.options.factors;
  for (Offset i = 0; i < std::ssize(priors.described); ++i) {
    if (priors.described[i] || rows[i] < 0) continue;
    priors.described[i] = true;
    std::copy_n(&side.solved()[rows[i] * factors], factors, &priors.means.factors[i * factors]);
    if (model.options.bias) priors.means.bias[i] = side.bias[rows[i]];
  }
  std::vector<std::string> warnings;
  if (index && side.features) {
    warnings = warnings_of_values(*side.features, *index, history.users.rows_in(index->ids()));
    std::ranges::move(warnings_of_ids(index->ids(), side.ids, name), std::back_inserter(warnings));
  }
  if (const auto bare = std::ranges::count(priors.described, false); bare > 0)
    warnings.push_back(fmt::format(
        "the model has {0} features, and --{0}-features gives none for {1} of the new {0}s", name, bare));
  return {std::move(history), std::move(priors), count, std::move(warnings)};
}

NewUsers solve_against(Context& context, const Model& model, const Newcomers& newcomers) {
  Served served(open_model(model), context);
  return solve_users(served, newcomers.history, newcomers.priors);
}

/// Where both have an id, the added side counts. An array that the old side lacks stays empty.
Side united(const Side& old, const Side& added) {
  Side all{.ids = Ids::united(old.ids, added.ids), .features = old.features};
  for (const Side* part : {&old, &added}) {
    const std::vector<Index> rows = part->ids.rows_in(all.ids);
    const auto take = [&](auto array) {
      const Offset width = std::ssize(old.*array) / std::max(old.ids.size(), 1);
      (all.*array).resize(all.ids.size() * width);
      parallel_for(width > 0 ? std::ssize(rows) : 0, kRowBlock, [&](Offset row) {
        std::copy_n(&(part->*array)[row * width], width, &(all.*array)[rows[row] * width]);
      });
    };
    for (const auto array : {&Side::factors, &Side::bias, &Side::unscaled}) take(array);
    take(&Side::counts);
  }
  return all;
}

Array<Offset> lengths_of(const Array<Offset>& offsets) {
  Array<Offset> lengths(offsets.size() - 1);
  std::adjacent_difference(offsets.begin() + 1, offsets.end(), lengths.begin());
  return lengths;
}

/// The objective treats the sides alike, so items are folded in as the users of the model turned round.
Side solve_items(Context& context, const Model& model, const NewUsers& fresh, const Newcomers& of_items) {
  Model turned{.options = model.options, .mean = model.mean, .data = model.data, .degrees = model.degrees};
  std::swap(turned.options.user_power, turned.options.item_power);
  std::swap(turned.degrees.mean_of_users, turned.degrees.mean_of_items);
  turned.options.popularity_power = 0;
  turned.items = united(model.users, fresh.users);
  turned.items.counts = united({.ids = model.users.ids, .counts = lengths_of(model.seen_offsets)},
                               {.ids = fresh.users.ids, .counts = lengths_of(fresh.seen_offsets)})
                            .counts;
  turned.users.features = model.items.features;
  NewUsers items = solve_against(context, turned, of_items);
  items.users.counts = lengths_of(items.seen_offsets);
  scale_by_popularity(items.users, items.users.counts, model.options, model.degrees);
  return std::move(items.users);
}

/// Gives `extended`, which has all the ids, the model's seen items and those of the ratings.
void unite_seen(const Model& model, const Ratings& ratings, Model& extended) {
  const Ids& users = extended.users.ids;
  const std::vector<Index> trained = users.rows_in(model.users.ids);
  const std::vector<Index> given = users.rows_in(ratings.users);
  const std::vector<Index> old_items = model.items.ids.rows_in(extended.items.ids);
  const std::vector<Index> given_items = ratings.items.rows_in(extended.items.ids);
  RowLists seen;
  seen.rows.reserve(model.seen_items.size() + ratings.own.indices.size());
  Array<Index> items;
  Array<Index> more;
  const auto renumber = [](std::span<const Index> rows, const std::vector<Index>& new_rows,
                           Array<Index>& into) {
    for (const Index row : rows) into.push_back(new_rows[row]);
  };
  for (Index user = 0; user < users.size(); ++user) {
    items.clear();
    if (trained[user] >= 0) renumber(model.seen_by(trained[user]), old_items, items);
    // With neither factors nor seen items, a user gets the popular items.
    if (given[user] >= 0 && (model.options.bias || !is_zero(extended.users, user, model.options.factors))) {
      more.clear();
      renumber(RowListsView{ratings.own.offsets, ratings.own.indices}[given[user]], given_items, more);
      unite(items, more);
    }
    seen.add(items);
  }
  extended.seen_offsets = std::move(seen.offsets);
  extended.seen_items = std::move(seen.rows);
}

Index count_zero_rows(const Side& side, Offset factors) {
  Index count = 0;
  for (Offset row = 0; row < side.ids.size(); ++row) count += is_zero(side, row, factors) ? 1 : 0;
  return count;
}

}  // namespace

Extension extend(Context& context, const Model& model, Interactions data) {
  const ThreadScope threads(context.threads());
  const TrainOptions& options = model.options;
  if (model.kind() != ModelKind::kAls)
    refuse("extend needs a model of kind als, not {}", name_of(model.kind()));
  if (options.feedback == Feedback::kExplicit && data.values == ValueKind::kNone)
    refuse("an explicit model needs ratings, and the data has no value column");
  check_entries(data);
  data.keeps_ids = false;
  const Catalogues catalogues = std::move(data.catalogues);
  const Ratings ratings = with_own_errors([&] {
    if (data.entries.empty() && (catalogues.users || catalogues.items)) return Ratings();
    return merge_ratings(context.backend(), *single_rank(), std::move(data), merge_rules(options));
  });
  const Newcomers of_users = find_newcomers(model, ratings, Axis::kUsers, catalogues.users.get());
  const Newcomers of_items = find_newcomers(model, ratings, Axis::kItems, catalogues.items.get());
  const bool any_items = of_items.history.users.size() > 0;

  Extension result{.model = {.options = options,
                             .mean = model.mean,
                             .data = model.data,
                             .history = model.history,
                             .kept_iteration = model.kept_iteration,
                             .baseline = model.baseline,
                             .preparation = model.preparation,
                             .dropped = model.dropped,
                             .degrees = model.degrees},
                   .new_users = of_users.count,
                   .new_items = of_items.count};
  Model& extended = result.model;
  NewUsers fresh = solve_against(context, model, of_users);
  const Side items = any_items ? solve_items(context, model, fresh, of_items) : Side();
  extended.items = united(model.items, items);
  extended.users.features = model.users.features;
  if (any_items) fresh = solve_against(context, extended, of_users);
  const Side& users = fresh.users;
  extended.users = united(model.users, users);
  unite_seen(model, ratings, extended);
  extended.data.entries = std::ssize(extended.seen_items);
  if (extended.data.entries != model.data.entries)
    extended.data.fingerprint = scramble(model.data.fingerprint + ratings.summary.fingerprint);

  if (result.new_users + result.new_items == 0) {
    const Index anew = of_users.history.users.size() + of_items.history.users.size();
    result.warnings.push_back(
        "the model has all the data's users and items already, so no factors were added" +
        (anew > 0 ? fmt::format("; {} without entries were placed anew by their features", anew) : ""));
  }
  const Index lone_users = count_zero_rows(users, options.factors);
  const Index lone_items = count_zero_rows(items, options.factors);
  if (lone_users + lone_items > 0) {
    result.warnings.push_back(fmt::format(
        "{} of the new users and {} of the new items have factors of 0, since nothing ties them to the "
        "rest of the model",
        lone_users, lone_items));
  }
  for (const Newcomers* own : {&of_users, &of_items})
    std::ranges::copy(own->warnings, std::back_inserter(result.warnings));
  return result;
}

}  // namespace halfstep
