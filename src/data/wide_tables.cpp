#include "data/wide_tables.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/cells.hpp"
#include "data/column_names.hpp"

namespace halfstep {
namespace {

/// A table of pairs seldom has more columns of numbers.
constexpr int kMostNumericColumns = 10;
/// Marks and stars go no higher, and ids soon do.
constexpr double kLargestMark = 10;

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
bool has_values_after_first(std::span<const std::string> names, const Sample& sample) {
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

}  // namespace

bool has_index_before_users(std::span<const std::string> names) {
  return names.size() > 2 && ColumnName(names[0]).is_row_number() &&
         ColumnName(names[1]).id_rank(ColumnName::Of::kUser) > 0;
}

bool seems_wide(std::span<const std::string> names, int own, const Sample& sample,
                const ReadOptions& options) {
  const bool is_told = options.layout || !options.item_column.empty() ||
                       (!options.value_column.empty() && options.value_column != "none");
  if (is_told || names_an_item(names)) return false;
  const int first = has_index_before_users(names.first(own)) ? 1 : 0;
  return has_values_after_first(names.first(own).subspan(first),
                                [&](int column, int rows) { return sample(first + column, rows); });
}

}  // namespace halfstep
