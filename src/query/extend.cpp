// New users are solved against the old items, and new items against all the users. If there were new items,
// the new users are solved once more, against all.

#include "als/objective.hpp"
#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "comm/collectives.hpp"
#include "data/renumber.hpp"
#include "halfstep/recommender.hpp"
#include "query/row_lists.hpp"
#include "als/degree_weights.hpp"

namespace halfstep {
namespace {

bool is_zero(const Side& side, Offset row, Offset factors) {
  return std::ranges::count(std::span(side.factors).subspan(row * factors, factors), 0) == factors;
}

/// The entries of the new ids, as a history whose users are those. An id is new if `known` lacks it, or has
/// only zeros for it, as for an empty row of a matrix.
Interactions rows_of_new(const Ratings& ratings, Axis axis, const Side& known, Offset factors) {
  const bool of_users = axis == Axis::kUsers;
  std::vector<Index> rows = (of_users ? ratings.users : ratings.items).rows_in(known.ids);
  std::ranges::replace_if(rows, [&](Index row) { return row >= 0 && is_zero(known, row, factors); }, -1);
  Interactions history{of_users ? ratings.users : ratings.items, of_users ? ratings.items : ratings.users};
  const HostSparse<float>& own = ratings.own;
  for (Index user = 0; user < own.rows; ++user) {
    for (Offset i = own.offsets[user]; i < own.offsets[user + 1]; ++i) {
      const Entry entry =
          of_users ? Entry{user, own.indices[i], own.values[i]} : Entry{own.indices[i], user, own.values[i]};
      if (rows[entry.user] < 0) history.entries.push_back(entry);
    }
  }
  drop_unused_ids(history, Axis::kUsers);
  return history;
}

/// Where both have an id, the added side counts. An array that the old side lacks stays empty.
Side united(const Side& old, const Side& added) {
  Side all{Ids::united(old.ids, added.ids)};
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
Side solve_items(Context& context, const Model& model, const NewUsers& fresh, const Interactions& of_items) {
  Model turned{.options = model.options, .mean = model.mean, .data = model.data, .degrees = model.degrees};
  std::swap(turned.options.user_power, turned.options.item_power);
  std::swap(turned.degrees.mean_of_users, turned.degrees.mean_of_items);
  turned.options.popularity_power = 0;
  turned.items = united(model.users, fresh.users);
  turned.items.counts = united({.ids = model.users.ids, .counts = lengths_of(model.seen_offsets)},
                               {.ids = fresh.users.ids, .counts = lengths_of(fresh.seen_offsets)}).counts;
  NewUsers items = fold_in(context, turned, of_items);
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
  const Ratings ratings = with_own_errors([&] {
    return merge_ratings(context.backend(), *single_rank(), std::move(data), merge_rules(options));
  });
  const Interactions of_users = rows_of_new(ratings, Axis::kUsers, model.users, options.factors);
  const Interactions of_items = rows_of_new(ratings, Axis::kItems, model.items, options.factors);

  Extension result{.model = {.options = options,
                             .mean = model.mean,
                             .data = model.data,
                             .history = model.history,
                             .kept_iteration = model.kept_iteration,
                             .baseline = model.baseline,
                             .preparation = model.preparation,
                             .dropped = model.dropped, .degrees = model.degrees},
                   .new_users = of_users.users.size(),
                   .new_items = of_items.users.size()};
  Model& extended = result.model;
  NewUsers fresh = fold_in(context, model, of_users);
  const Side items = result.new_items > 0 ? solve_items(context, model, fresh, of_items) : Side();
  extended.items = united(model.items, items);
  if (result.new_items > 0) fresh = fold_in(context, extended, of_users);
  const Side& users = fresh.users;
  extended.users = united(model.users, users);
  unite_seen(model, ratings, extended);
  extended.data.entries = std::ssize(extended.seen_items);
  if (extended.data.entries != model.data.entries)
    extended.data.fingerprint = scramble(model.data.fingerprint + ratings.summary.fingerprint);

  if (result.new_users + result.new_items == 0)
    result.warnings.emplace_back(
        "the model has all the data's users and items already, so no factors were added");
  const Index lone_users = count_zero_rows(users, options.factors);
  const Index lone_items = count_zero_rows(items, options.factors);
  if (lone_users + lone_items > 0) {
    result.warnings.push_back(fmt::format(
        "{} of the new users and {} of the new items have factors of 0, since nothing ties them to the "
        "rest of the model",
        lone_users, lone_items));
  }
  return result;
}

}  // namespace halfstep
