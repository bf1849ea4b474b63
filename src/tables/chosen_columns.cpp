#include "tables/chosen_columns.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fail.hpp"
#include "data/cells.hpp"
#include "data/column_names.hpp"
#include "tables/times.hpp"

namespace halfstep {
namespace {

/// A table of pairs seldom has more columns of numbers.
constexpr int kMostNumericColumns = 10;
/// Marks and stars go no higher, and ids soon do.
constexpr double kLargestMark = 10;
/// Sorted dates may take many rows to reach a 13th.
constexpr int kDateSampleRows = 1 << 16;

bool names_an_item(std::span<const std::string> names) {
  // Among many items, one may well be called "beer".
  const int least = std::ssize(names) > kMostNumericColumns ? 2 : 1;
  return std::ranges::any_of(names, [&](const std::string& name) {
    return ColumnName(name).id_rank(ColumnName::Of::kItem) >= least;
  });
}

/// Of the columns after the first. None unless all their cells are blank, or numbers that are not times.
std::optional<double> largest_number(int width, const Sample& sample) {
  double largest = 0;
  for (int column = 1; column < width; ++column) {
    for (const std::string& cell : sample(column, kSampleRows)) {
      if (is_blank(cell) || to_truth(cell)) continue;
      const std::optional<double> number = to_number(cell);
      if (!number || looks_like_time(cell)) return std::nullopt;
      largest = std::max(largest, std::abs(*number));
    }
  }
  return largest;
}

/// Whether the columns after the first hold values, so that none of them can hold the items.
bool seems_wide(std::span<const std::string> names, const Sample& sample) {
  const auto width = static_cast<int>(names.size());
  if (width < 4) return false;
  const std::optional<double> largest = largest_number(width, sample);
  if (!largest) return false;

  int next = 1;
  while (next + 1 < width && ColumnName(names[next]).values() != ValueKind::kNone) ++next;
  const std::vector<std::string> ids = sample(next, kSampleRows);
  const auto is_no_id = [](const std::string& cell) {
    const double number = to_number(cell).value_or(NAN);
    return number != std::floor(number);
  };
  if (std::ranges::count_if(ids, is_no_id) * 4 > std::ssize(ids)) return true;

  const std::vector<std::string> firsts = sample(0, kSampleRows);
  if (firsts.size() < 3 || std::set(firsts.begin(), firsts.end()).size() < firsts.size()) return false;
  const bool headed = !names[1].empty();
  // A header whose items are numbers passes for a row.
  const bool under_header =
      !headed && (firsts[0].empty() || ColumnName(firsts[0]).id_rank(ColumnName::Of::kUser) > 0);
  // A row number is distinct in any table, and takes a column.
  const bool indexed_pairs = headed && width == 4 && ColumnName(names[0]).is_row_number();
  return under_header || width > kMostNumericColumns || (*largest <= kLargestMark && !indexed_pairs);
}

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
  const bool is_told = options.layout || !options.item_column.empty() ||
                       (!options.value_column.empty() && options.value_column != "none");
  if (!is_told && !names_an_item(chosen.names) && seems_wide(std::span(chosen.names).first(own), sample)) {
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
