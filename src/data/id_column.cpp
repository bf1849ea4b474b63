#include "data/id_column.hpp"

#include <atomic>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "data/column_names.hpp"

namespace halfstep {
namespace {

Offset count_found(const Ids& known, std::span<const std::string> words) {
  std::vector<std::atomic<bool>> found(known.size());
  parallel_for(words.size(), 16 * kRowBlock, [&](std::size_t i) {
    if (const std::optional<Index> row = known.find(words[i]))
      found[*row].store(true, std::memory_order_relaxed);
  });
  return std::count(found.begin(), found.end(), true);
}

}  // namespace

std::string choose_id_column(Communicator& ranks, const Catalogue& catalogue, const Ratings& ratings,
                             Axis axis) {
  const bool of_users = axis == Axis::kUsers;
  const Ids& known = of_users ? ratings.users : ratings.items;
  const auto over_ranks = [&](Offset own) { return of_users ? sum_values(ranks, own) : own; };
  const Offset all = over_ranks(known.size());
  const Offset in_own = over_ranks(count_found(known, catalogue.ids));

  std::string best = catalogue.id_column;
  Offset most = in_own;
  for (const TableColumn& column : catalogue.columns) {
    const bool is_named =
        ColumnName(column.name).may_name_ids(of_users ? ColumnName::Of::kUser : ColumnName::Of::kItem);
    if (any_rank(ranks, catalogue.id_column_was_given || (!is_named && in_own > 0))) continue;
    const Offset found = over_ranks(count_found(known, column.words));
    // A plain `id` may only number the rows, and so have the data's ids by chance. So may a price.
    const bool wins = !is_named                          ? 2 * found > all && found > most
                      : ColumnName(best).plain() == "id" ? 5 * found > 4 * most
                                                         : found > 2 * most;
    if (!wins) continue;
    most = found;
    best = column.name;
  }
  // Row numbers have the data's ids by chance as easily as a stock or a rank does, so neither is believed.
  const Offset in_labels = over_ranks(count_found(known, catalogue.row_labels));
  if (any_rank(ranks, in_labels > 0 && in_labels >= most)) {
    throw Agreed<InputError>(fmt::format(
        "--{0}-features: its index or unnamed column seems to number the rows, but has {1} of the data's "
        "{0}s, and the column {2} has {3}; give the one with the ids the name {0}",
        of_users ? "user" : "item", in_labels, shown(best), most));
  }
  return best;
}

}  // namespace halfstep
