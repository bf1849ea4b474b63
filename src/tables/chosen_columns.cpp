#include "tables/chosen_columns.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "data/wide_tables.hpp"
#include "tables/times.hpp"

namespace halfstep {
namespace {

/// Sorted dates may take many rows to reach a 13th.
constexpr int kDateSampleRows = 1 << 16;

std::optional<DateOrder> date_order_of(int column, const Sample& sample) {
  DateEvidence dates(sample(column, kSampleRows));
  if (!dates.in_doubt.empty()) dates = DateEvidence(sample(column, kDateSampleRows));
  if (!dates.in_doubt.empty()) refuse_doubtful_date(dates.in_doubt);
  return dates.order;
}

}  // namespace

std::vector<int> ChosenColumns::needed(const ReadOptions& options) const {
  std::vector<int> columns{user, item, value, options.reads_times() ? time : -1, event};
  std::erase_if(columns, [&](int column) { return column < 0 || column >= own(); });
  std::ranges::sort(columns);
  return columns;
}

ChosenColumns choose_by_sample(std::vector<std::string> names, const Sample& sample,
                               std::span<const FolderKey> keys, const ReadOptions& options) {
  const auto own = static_cast<int>(names.size());
  ChosenColumns chosen;
  chosen.names = std::move(names);
  for (const FolderKey& key : keys) {
    if (std::ranges::find(chosen.names, key.name) != chosen.names.end()) continue;
    chosen.names.push_back(key.name);
    chosen.constants.push_back(key.value);
  }
  if (seems_wide(chosen.names, own, sample, options)) {
    refuse(
        "it seems to have a row for each user and a column for each item; --layout wide reads delimited text "
        "in that way, and --layout rows takes each row for one pair");
  }

  const Sample cells = [&](int column, int rows) {
    return column < own ? sample(column, rows) : std::vector{chosen.constants[column - own]};
  };
  static_cast<Columns&>(chosen) = find_columns(
      chosen.names, [&](int column) { return contents_of(cells(column, kSampleRows)); }, options,
      static_cast<int>(chosen.constants.size()));
  if (chosen.time < 0 || !options.reads_times()) return chosen;
  chosen.date_order = options.date_order ? options.date_order : date_order_of(chosen.time, cells);
  if (chosen.date_order)
    chosen.description +=
        fmt::format(", dates are {}", kNames<DateOrder>.at(static_cast<std::size_t>(*chosen.date_order)));
  return chosen;
}

void check_layout_is_rows(const ReadOptions& options) {
  if (options.layout.value_or(TableLayout::kRows) != TableLayout::kRows)
    refuse("--layout adjacency and wide are for delimited text; save it as CSV, or leave the flag out");
}

}  // namespace halfstep
