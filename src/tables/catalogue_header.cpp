#include "tables/catalogue_header.hpp"

#include "base/fail.hpp"
#include "data/amounts.hpp"
#include "data/column_names.hpp"

namespace halfstep {
namespace {

bool is_name_of_ids(const std::string& cell) {
  const ColumnName name(cell);
  const bool has_digit = cell.find_first_of("0123456789") != std::string::npos;
  return !has_digit && (name.plain() == "id" ||
                        name.id_rank(ColumnName::Of::kUser) + name.id_rank(ColumnName::Of::kItem) > 0);
}

bool names_ids(const Record& record) { return std::ranges::any_of(record.cells, is_name_of_ids); }

/// Whether `record` is a header below titles, which a spreadsheet pads to the table's width. Other lines with
/// few cells may be rows, or a header with gaps, so below them it must start with a name of ids.
bool heads_table_below(const Record& record, std::span<const Record* const> above) {
  const auto is_title = [](const Record* line) {
    return line->filled() == 1 && line->width() > 2 && !names_ids(*line);
  };
  const auto has_few_cells = [&](const Record* line) {
    return line->filled() == 1 || line->filled() + 2 <= record.filled();
  };
  if (record.filled() < 2 || record.has_number()) return false;
  return is_name_of_ids(record.cells[0]) ? std::ranges::all_of(above, has_few_cells)
                                         : std::ranges::all_of(above, is_title);
}

/// The cells below one of `first`, except where that whole record comes again.
std::vector<std::string_view> cells_below(const Record& first, int column, const TextSample& sample) {
  std::vector<std::string_view> cells;
  for (const Record& other : sample.records) {
    if (other.begin > first.begin && other.width() == first.width() && !other.cells[column].empty() &&
        without_byte_order_mark(other.cells[0]) != first.cells[0])
      cells.emplace_back(other.cells[column]);
  }
  return cells;
}

bool is_amount(std::string_view cell) { return to_number(cell) || plain_amount(cell, Decimal::kPoint); }

/// A name seldom comes again among its column's values, as "movie" or "red" does.
bool is_header(const Record& first, const TextSample& sample) {
  if (to_number(first.cells[0])) return false;
  bool any_comes_again = false;
  bool heads_numbers = false;
  for (int column = 0; column < first.width(); ++column) {
    const std::string& cell = first.cells[column];
    const std::vector<std::string_view> below = cells_below(first, column, sample);
    const bool comes_again = std::ranges::count(below, cell) > 0;
    if (is_name_of_ids(cell) && !comes_again) return true;
    any_comes_again |= comes_again;
    heads_numbers |= !is_blank(cell) && !below.empty() && std::ranges::all_of(below, is_amount);
  }
  if (first.has_number() || std::ranges::any_of(first.cells, is_amount)) return false;
  return heads_numbers || !any_comes_again;
}

/// The header, or else the first row.
const Record& first_record(const TextSample& sample) {
  constexpr std::size_t kMostLinesAbove = 10;
  std::vector<const Record*> above;
  for (const Record& record : sample.records) {
    if (record.comment ||
        (record.width() != sample.usual_width && (record.width() < 2 || !names_ids(record))))
      continue;
    if (!above.empty() && heads_table_below(record, above) && is_header(record, sample)) return record;
    above.push_back(&record);
    if (above.size() > kMostLinesAbove) break;
  }
  if (above.empty()) refuse("it needs a column of ids and at least one more");
  return *above[0];
}

}  // namespace

CatalogueTop top_of_catalogue(const TextSample& sample) {
  const Record& first = first_record(sample);
  if (is_header(first, sample)) return {first, true};
  if (&first == sample.records.data()) return {first, false};
  // NumPy writes a header as a comment, and a column of row numbers may be named #.
  const Record& before = *std::prev(&first);
  const bool heads = before.comment && before.width() == first.width() && names_ids(before);
  return {heads ? before : first, heads};
}

bool repeats(const Record& header, std::span<const Field> fields) {
  return std::ranges::equal(header.cells, fields, [](std::string_view name, const Field& field) {
    const std::string text = field.text();
    const std::string_view cell = without_byte_order_mark(text);
    // After a mark, quotes do not open the field.
    return cell == name || (cell.size() < text.size() && cell == fmt::format("\"{}\"", name));
  });
}

}  // namespace halfstep
