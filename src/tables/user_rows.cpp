#include "tables/user_rows.hpp"

#include <deque>
#include <set>

#include "base/fail.hpp"
#include "data/column_names.hpp"
#include "data/wide_tables.hpp"
#include "tables/records.hpp"

namespace halfstep {
namespace {

bool names_users(const std::string& cell) {
  const ColumnName name(cell);
  return name.id_rank(ColumnName::Of::kUser) > 0 || name.identifies(ColumnName::Of::kUser) ||
         name.is_record_id();
}

/// The items' names may be numbers, and then only the corner tells.
bool is_wide_header(std::span<const Record> rows, bool has_users) {
  const std::vector<std::string>& cells = rows[0].cells;
  const auto is_name = [](const std::string& cell) {
    return !is_blank(cell) && !to_number(cell) && !to_truth(cell);
  };
  if (std::ranges::any_of(std::span(cells).subspan(has_users ? 1 : 0), is_name)) return true;
  const bool above_numbers = rows.size() > 1 && to_number(rows[1].cells[0]);
  return has_users && (cells[0].empty() || names_users(cells[0]) || (above_numbers && is_name(cells[0])));
}

void check_options(const ReadOptions& options, bool wide) {
  const std::string layout = wide ? "--layout wide" : "--layout adjacency";
  check_without_times_and_events(options.preparation, layout);
  const auto check = [&](const std::string& given, const char* flag, bool takes_none) {
    if (!given.empty() && !(takes_none && given == "none"))
      refuse("{} {} does not go with {}, where each row has a user and then items", flag, shown(given),
             layout);
  };
  if (options.user_column != "1") check(options.user_column, "--user-column", wide);
  check(options.item_column, "--item-column", false);
  check(options.value_column, "--value-column", true);
  check(options.time_column, "--time-column", true);
}

/// The pairs of some rows. Its texts lie in the block, in the dialect or in itself.
class Pairs {
 public:
  explicit Pairs(const Dialect& dialect) : dialect_(dialect) {}

  /// `line` is the user of a wide table without their column.
  void add_row(const std::vector<Field>& fields, Offset line) {
    cells_.clear();
    for (const Field& field : fields) cells_.push_back(text_of(field));
    if (std::ranges::all_of(cells_, &std::string_view::empty)) return;
    if (std::ranges::equal(cells_, dialect_.header)) return;
    ++rows;
    if (dialect_.form == TextForm::kWide) return add_cells(line);
    for (const std::string_view item : std::span(cells_).subspan(1)) {
      if (item.empty()) continue;
      users.push_back(cells_[0]);
      items.push_back(item);
    }
  }

  std::vector<std::string_view> users;
  std::vector<std::string_view> items;
  std::vector<float> values;
  Offset rows = 0;

 private:
  std::string_view text_of(const Field& field) {
    if (field.quoting == Field::Quoting::kUnclosed) refuse("a quote is not closed");
    return field.quoting == Field::Quoting::kNone ? trimmed(field.raw) : made_.emplace_back(field.text());
  }

  void add_cells(Offset line) {
    if (std::ssize(cells_) == dialect_.width + 1 && cells_.back().empty()) cells_.pop_back();
    if (std::ssize(cells_) != dialect_.width) refuse_width(std::ssize(cells_), dialect_.width);
    const std::string_view user =
        dialect_.columns.user >= 0 ? cells_[dialect_.columns.user] : made_.emplace_back(std::to_string(line));
    for (int column = dialect_.columns.user + 1; column < dialect_.width; ++column) {
      const std::string_view cell = cells_[column];
      if (is_blank(cell)) continue;
      const std::optional<bool> truth = to_truth(cell);
      const float value = truth ? static_cast<float>(*truth) : to_value(cell, dialect_.decimal);
      if (value == 0) continue;
      users.push_back(user);
      items.push_back(dialect_.columns.names[column]);
      if (dialect_.columns.values != ValueKind::kNone) values.push_back(value);
    }
  }

  const Dialect& dialect_;
  std::vector<std::string_view> cells_;
  std::deque<std::string> made_;
};

/// The columns' names are the items: those of the header, or else numbers from 1.
void lay_out_wide(Dialect& dialect, const ReadOptions& options) {
  ChosenColumns& columns = dialect.columns;
  columns.names = dialect.header;
  if (options.user_column.empty() && has_index_before_users(columns.names)) columns.user = 1;
  for (auto column = static_cast<int>(columns.names.size()); column < dialect.width; ++column)
    columns.names.push_back(std::to_string(column - columns.user));
  if (options.value_column != "none") columns.values = ValueKind::kRating;
  columns.description =
      fmt::format("user is {}, and each of {} columns is an item, but for blanks and zeros",
                  columns.user >= 0 ? fmt::format("column {}", columns.user + 1) : "the line's number",
                  dialect.width - columns.user - 1);
  dialect.sequential = columns.user < 0;
  if (dialect.separator == ";") dialect.decimal = Decimal::kEither;
  if (options.decimal_comma) dialect.decimal = *options.decimal_comma ? Decimal::kComma : Decimal::kPoint;
}

}  // namespace

bool seems_adjacency(std::span<const Record> rows) {
  std::set<std::string_view> users;
  std::multiset<Offset> lengths;
  for (const Record& row : rows) {
    if (row.comment) continue;
    const auto is_whole = [](const std::string& cell) {
      return cell.find_first_not_of("0123456789") == std::string::npos;
    };
    if (!users.insert(row.cells[0]).second || !std::ranges::all_of(std::span(row.cells).subspan(1), is_whole))
      return false;
    lengths.insert(row.filled());
  }
  const auto is_usual = [&](Offset length) { return lengths.count(length) * 10 >= lengths.size() * 9; };
  return std::set(lengths.begin(), lengths.end()).size() >= 3 && std::ranges::none_of(lengths, is_usual);
}

Dialect user_row_dialect(const TextSample& sample, const ReadOptions& options) {
  const bool wide = options.layout == TableLayout::kWide;
  check_options(options, wide);
  if (sample.usual_width == 0)
    refuse("its lines have one field, and need a user and items; --separator names an unusual separator");
  // In an adjacency list, any line of text may be a row.
  const auto is_above = [&](const Record& record) {
    return record.comment ||
           (wide && record.width() != sample.usual_width && is_preamble(record, sample.usual_width));
  };
  const std::span<const Record> rows(std::ranges::find_if_not(sample.records, is_above),
                                     sample.records.end());

  Dialect dialect{.form = wide ? TextForm::kWide : TextForm::kAdjacency,
                  .separator = std::string(sample.separator.text)};
  dialect.columns.user = options.user_column == "none" ? -1 : 0;
  const bool headed = options.header.value_or(wide ? is_wide_header(rows, dialect.columns.user == 0)
                                                   : names_users(rows[0].cells[0]) && !rows[0].has_number() &&
                                                         rows[0].cells[0].size() > 1);
  if (headed) dialect.header = rows[0].cells;
  dialect.width = headed ? rows[0].width() : sample.usual_width;
  dialect.start = headed ? rows[0].end : rows[0].begin;
  dialect.description = delimited_text(sample.separator.name, headed, sample.records.size() - rows.size());
  dialect.columns.description = "user is column 1, and their items follow";
  if (wide) lay_out_wide(dialect, options);
  return dialect;
}

void add_user_rows(const TextBlock& block, const Dialect& dialect, Sink& sink) {
  Pairs pairs(dialect);
  Offset line = block.line;
  for (RecordScanner scanner(block.text, dialect.separator); scanner.next(); ++line)
    pairs.add_row(scanner.fields(), line);
  if (pairs.users.empty()) return;
  sink.add({pairs.users, pairs.items, pairs.values}, block.offset);
  sink.records += pairs.rows;
}

}  // namespace halfstep
