#include "data/side_features.hpp"

#include <bit>
#include <numeric>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "comm/runs.hpp"
#include "data/id_column.hpp"
#include "data/id_runs.hpp"
#include "data/layout.hpp"
#include "data/renumber.hpp"

namespace halfstep {
namespace {

void require_same(Communicator& ranks, std::uint64_t digest, Axis axis) {
  if (any_rank(ranks, gather_values(ranks, digest)[0] != digest)) {
    throw Agreed<InputError>(
        fmt::format("the ranks have different {} features; give them the same file, and no pipe",
                    axis == Axis::kUsers ? "user" : "item"));
  }
}

/// Returns the new row of each old id. The added ids' counts are 0.
std::vector<Index> unite(Ids& ids, Array<Offset>& counts, const Ids& more) {
  const Ids old = std::exchange(ids, Ids::united(ids, more));
  std::vector<Index> rows = old.rows_in(ids);
  Array<Offset> spread(ids.size(), 0);
  for (std::size_t row = 0; row < rows.size(); ++row) spread[rows[row]] = counts[row];
  counts = std::move(spread);
  return rows;
}

void add_items(Ratings& ratings, const Ids& items) {
  const std::vector<Index> rows = unite(ratings.items, ratings.item_counts, items);
  Array<Index>& indices = ratings.own.indices;
  parallel_for(indices.size(), kEntryBlock, [&](std::size_t i) { indices[i] = rows[indices[i]]; });
  ratings.own.columns = ratings.items.size();
}

void add_users(Communicator& ranks, Ratings& ratings, const Ids& users) {
  const std::vector<Index> cuts = cuts_like(ranks, users, ratings.users);
  unite(ratings.users, ratings.user_counts, users.slice(cuts[ranks.rank()], cuts[ranks.rank() + 1]));
  ratings.own.rows = ratings.users.size();
  ratings.own.offsets.assign(ratings.own.rows + 1, 0);
  std::partial_sum(ratings.user_counts.begin(), ratings.user_counts.end(), ratings.own.offsets.begin() + 1);
  ratings.first_user = cuts_of_runs(ranks, ratings.own_users())[ranks.rank()];
}

std::uint64_t fingerprint_of(const HostSparse<float>& rows, std::uint64_t key) {
  return parallel_sum<std::uint64_t>(rows.rows, kRowBlock, [&](Offset row) {
    std::uint64_t hash = scramble(key + row);
    for (Offset i = rows.offsets[row]; i < rows.offsets[row + 1]; ++i)
      hash = scramble(scramble(hash + rows.indices[i]) + std::bit_cast<std::uint32_t>(rows.values[i]));
    return hash;
  });
}

}  // namespace

SideFeatures SideFeatures::add_to(Communicator& ranks, Ratings& ratings, Axis axis,
                                  const Catalogues& catalogues, const TrainObserver& observer) {
  const bool of_users = axis == Axis::kUsers;
  const std::string side = of_users ? "user" : "item";
  const Catalogue& catalogue = *(of_users ? catalogues.users : catalogues.items);
  require_same(ranks, catalogue.columns.size(), axis);
  const std::string id_column = choose_id_column(ranks, catalogue, ratings, axis);
  std::optional<CatalogueIndex> indexed;
  collectively(ranks, [&] {
    try {
      indexed.emplace(catalogue, id_column);
    } catch (const InputError& error) {
      refuse("--{}-features: {}", side, error.what());
    }
  });
  const CatalogueIndex& index = indexed.value();
  require_same(ranks, hash_text(0, index.ids().lines()), axis);
  const Index known = of_users ? sum_values(ranks, ratings.own_users()) : ratings.items.size();
  of_users ? add_users(ranks, ratings, index.ids()) : add_items(ratings, index.ids());
  const Ids ids = of_users ? join_runs(ranks, ratings.users) : ratings.items;
  const Array<Offset> counts =
      of_users ? concatenate_on_all(ranks, ratings.user_counts) : ratings.item_counts;

  SideFeatures features;
  const std::vector<Index> places = ids.rows_in(index.ids());
  std::vector<Index> warm;
  std::vector<Index> cold;
  for (const Layout by_position(counts, 0, 1); const Index row : by_position.own_rows()) {
    (counts[row] > 0 ? warm : cold).push_back(places[row]);
    counts[row] > 0 ? features.lengths.push_back(counts[row]) : features.cold_rows.push_back(row);
  }
  const auto lacking = std::ranges::count(warm, -1);
  std::vector<std::string> notes{
      fmt::format("{} ids in the column {}, of which {} are new; {} with entries have no row",
                  index.ids().size(), shown(index.id_column()), ids.size() - known, lacking)};
  collectively(ranks, [&] {
    try {
      if (lacking == std::ssize(warm)) {
        const auto first =
            std::ranges::find_if(counts, [](Offset count) { return count > 0; }) - counts.begin();
        refuse("it has none of the data's {}s, such as {}. Its ids are the column {}{}", side,
               shown(ids[static_cast<Index>(first)]), shown(index.id_column()),
               index.ids().size() > 0 ? ", such as " + shown(index.ids()[0]) : ", which is empty");
      }
      features.definition = define_features(index, warm, catalogues.columns,
                                            [&](const std::string& text) { notes.push_back(text); });
      features.warm = features_of(features.definition, index, warm);
      features.cold = features_of(features.definition, index, cold);
    } catch (const InputError& error) {
      refuse("--{}-features: {}", side, error.what());
    }
  });
  features.definition.fingerprint =
      hash_text(fingerprint_of(features.warm, 1) + fingerprint_of(features.cold, 2), ids.lines());
  require_same(ranks, features.definition.fingerprint, axis);
  for (const std::string& note : notes) observer.on_note(fmt::format("{} features: {}", side, note));
  Ids with_entries = ids;
  keep_ids(with_entries, [&](Index row) { return counts[row] > 0; });
  for (const std::string& warning : warnings_of_ids(index.ids(), with_entries, side))
    observer.on_warning(warning);
  if (lacking * 2 > std::ssize(warm)) {
    observer.on_warning(
        fmt::format("--{0}-features has no row for {1} of the {2} {0}s that have entries. Its ids are taken "
                    "from the column {3}",
                    side, lacking, warm.size(), shown(index.id_column())));
  }
  return features;
}

}  // namespace halfstep
