#include <limits>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "data/columns.hpp"
#include "data/count_limits.hpp"
#include "data/wide_tables.hpp"
#include "halfstep/columns.hpp"

namespace halfstep {

ColumnChoice choose_columns(std::span<const std::string> names,
                            std::span<const std::vector<std::string>> samples, const ReadOptions& options) {
  if (samples.size() != names.size())
    refuse("there are {} names for {} columns", names.size(), samples.size());
  const Sample sample = [&](int column, int /*rows*/) { return samples[column]; };
  if (seems_wide(names, static_cast<int>(names.size()), sample, options)) {
    refuse(
        "the table seems to have a row for each user and a column for each item; pass it as a sparse matrix, "
        "or name --item-column if each row is one pair");
  }
  const Columns found =
      find_columns(names, [&](int column) { return contents_of(samples[column]); }, options);
  return {found.user,   found.item,  found.value, found.time,
          found.values, found.event, found.notes, found.warnings};
}

Interactions build_interactions(Offset rows, ValueKind values,
                                const std::function<void(InteractionsBuilder&, Offset, Offset)>& add,
                                const Preparation& preparation, const Extras& extras) {
  InteractionsBuilder builder(preparation, extras);
  parallel_blocks(rows, kEntryBlock, [&](Offset begin, Offset end) { add(builder, begin, end); });
  return std::move(builder).finish(values);
}

Interactions interactions_of(const Coordinates& matrix, ValueKind values, const Preparation& preparation) {
  validate(preparation);
  if (preparation.needs_times() || preparation.weighs())
    refuse("--since, --until, --event-weights and --half-life need a table of events, and this is a matrix");
  const std::size_t size = matrix.values.size();
  if (matrix.rows.size() != size || matrix.columns.size() != size) refuse("the columns differ in length");
  if (std::min(matrix.height, matrix.width) < 0) refuse("a matrix's height and width must not be negative");
  if (std::max(matrix.height, matrix.width) > std::numeric_limits<Index>::max())
    refuse("a matrix may have at most 2^31 - 1 rows and columns");
  Interactions data{.users = Ids::numbered(static_cast<Index>(matrix.height)),
                    .items = Ids::numbered(static_cast<Index>(matrix.width)),
                    .entries = Array<Entry>(size),
                    .values = values,
                    .keeps_ids = true,
                    .preparation = preparation};
  parallel_for(size, kEntryBlock, [&](std::size_t i) {
    data.entries[i] = {matrix.rows[i], matrix.columns[i], matrix.values[i]};
  });
  limit_counts(*single_rank(), data);
  return data;
}

}  // namespace halfstep
