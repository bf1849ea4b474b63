#include "tables/dialect.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "tables/headings.hpp"
#include "tables/json_lines.hpp"
#include "tables/records.hpp"
#include "tables/text_sample.hpp"
#include "tables/user_rows.hpp"

namespace halfstep {
namespace {

std::vector<std::string> column_of(std::span<const Record> records, int column, int width) {
  std::vector<std::string> cells;
  for (const Record& record : records) {
    if (record.width() == width) cells.push_back(record.cells[column]);
  }
  return cells;
}

/// Of all the whole records of a text, which may be far more than the sample has.
std::vector<std::string> long_column_of(std::string_view text, const Dialect& dialect, int column, int rows) {
  std::vector<std::string> cells;
  for (RecordScanner scanner(text, dialect.separator); std::ssize(cells) < rows && scanner.next();) {
    if (std::ssize(scanner.fields()) == dialect.width) cells.push_back(scanner.fields()[column].text());
  }
  return cells;
}

/// Names that we do not know: a first record without numbers, above a column of them or of True and False.
bool is_unknown_header(std::span<const Record> records, int width) {
  if (records.size() < 2 || records[0].has_number() || records[0].width() != width) return false;
  for (int column = 0; column < width; ++column) {
    const std::string& name = records[0].cells[column];
    const std::vector<std::string> cells = column_of(records.subspan(1), column, width);
    if (name.empty() || cells.empty()) continue;
    const Contents contents = contents_of(cells);
    const auto is_truth = [](const std::string& cell) { return to_truth(cell).has_value(); };
    if (contents == Contents::kNumbers || contents == Contents::kTimes ||
        (!is_truth(name) && std::ranges::all_of(cells, is_truth)))
      return true;
  }
  return false;
}

Decimal decimal_of(const Dialect& dialect, std::span<const Record> rows, const ReadOptions& options) {
  if (options.decimal_comma) return *options.decimal_comma ? Decimal::kComma : Decimal::kPoint;
  if (dialect.separator != ";" || dialect.columns.value < 0 || dialect.columns.value >= dialect.width)
    return Decimal::kPoint;
  Decimal decimal = Decimal::kEither;
  for (const std::string& cell : column_of(rows, dialect.columns.value, dialect.width)) {
    if (cell.find(',') != std::string::npos) return Decimal::kComma;
    if (cell.find('.') != std::string::npos && !may_mark_thousands(cell)) decimal = Decimal::kPoint;
  }
  return decimal;
}

std::string preamble_text(std::size_t lines) {
  return lines > 0 ? fmt::format(", {} line{} of title or comment", lines, lines == 1 ? "" : "s") : "";
}

/// How many lines of comment there are from `start` on, and where they end.
std::pair<std::size_t, std::size_t> leading_comments(std::string_view head, std::size_t start) {
  std::size_t lines = 0;
  for (; is_comment(head.substr(start)); ++lines)
    start = std::min(head.find_first_not_of("\r\n", head.find_first_of("\r\n", start)), head.size());
  return {lines, start};
}

/// Whether the first of the rows stand under a heading such as "11:". A single one may be a title, unless the
/// rows are the Netflix Prize's: a user, and then perhaps a rating and a date.
bool is_in_blocks(std::string_view head, const TextSample& sample, std::size_t first_row) {
  const auto is_heading = [&](const Record& record) {
    return is_numbered_heading(head.substr(record.begin, record.end - record.begin));
  };
  if (first_row == 0 || sample.header || !is_heading(sample.records[first_row - 1])) return false;
  const Record& row = sample.records[first_row];
  const bool ends_in_date = !to_number(row.cells.back()) && looks_like_time(row.cells.back());
  return std::ranges::count_if(sample.records, is_heading) > 1 || row.width() == 1 ||
         (row.width() <= 3 && ends_in_date);
}

/// For a sample in which each record is one pair of user and item.
Dialect pair_dialect(std::string_view head, const TextSample& sample, std::vector<FolderKey> keys,
                     const ReadOptions& options) {
  std::span<const Record> rows = sample.records;
  std::size_t above = sample.header.value_or(0);
  while (!sample.header && above + 1 < rows.size() && is_preamble(rows[above], sample.usual_width)) ++above;
  const bool in_blocks = is_in_blocks(head, sample, above);
  if (sample.usual_width == 0 && !sample.header && !in_blocks)
    refuse("its lines have one field, and need a user and an item; --separator names an unusual separator");
  const bool headed =
      sample.header ||
      (!in_blocks && options.header.value_or(is_numbered_header(rows[above].cells) ||
                                             is_unknown_header(rows.subspan(above), sample.usual_width)));
  Dialect dialect;
  dialect.separator = sample.separator.text;
  dialect.width = headed ? rows[above].width() : std::max(sample.usual_width, 1);
  if (in_blocks) {
    dialect.form = TextForm::kBlocks;
    keys.insert(keys.begin(), {"item id", ""});
    --above;
  }
  dialect.start = headed ? rows[above].end : rows[above].begin;
  if (headed) dialect.header = rows[above].cells;
  rows = rows.subspan(headed ? above + 1 : above);
  // Some programs end every row with a separator.
  if (!rows.empty() && rows[0].width() == dialect.width + 1 && rows[0].cells.back().empty()) ++dialect.width;
  if (!headed && !in_blocks && !options.layout && seems_adjacency(rows)) {
    refuse(
        "its lines differ in length, as if each had a user and then their items; --layout adjacency reads it "
        "in that way, and --layout rows takes each line for one pair");
  }

  std::vector<std::string> names = dialect.header;
  names.resize(dialect.width);
  const Sample cells = [&](int column, int count) {
    return count > kSampleRows ? long_column_of(head.substr(dialect.start), dialect, column, count)
                               : column_of(rows, column, dialect.width);
  };
  dialect.columns = choose_by_sample(std::move(names), cells, keys, options);
  dialect.decimal = decimal_of(dialect, rows, options);
  dialect.sequential = in_blocks;
  dialect.description = in_blocks ? fmt::format("{}-separated, in blocks under an item id{}",
                                                sample.separator.name, preamble_text(above))
                                  : delimited_text(sample.separator.name, headed, above);
  return dialect;
}

}  // namespace

std::string delimited_text(std::string_view separator, bool headed, std::size_t above) {
  return fmt::format("{}-separated, {}{}", separator, headed ? "with a header" : "no header",
                     preamble_text(above));
}

Dialect find_dialect(std::string_view head, bool whole, const std::vector<FolderKey>& keys,
                     const ReadOptions& options) {
  const std::size_t start = head.size() - without_byte_order_mark(head).size();
  if (head.substr(start).starts_with("%%MatrixMarket")) return matrix_market_dialect(head, options);
  if (head.substr(0, 1024).find('\0') != std::string_view::npos) {
    refuse(
        "it is not plain text. Save it as UTF-8 CSV; if it is compressed, end its name in .gz, .zst or .bz2");
  }

  const auto [comments, after_comments] = leading_comments(head, start);
  if (is_json(head.substr(after_comments))) {
    Dialect dialect = json_dialect(head, after_comments, whole, keys, options);
    dialect.description += preamble_text(comments);
    return dialect;
  }

  const TextSample sample = sample_text(head, start, whole, options);
  const std::vector<Record>& records = sample.records;
  if (records.empty() && !whole)
    refuse("its first line is longer than the limit of {} bytes", kLongestRecord);
  if (records.empty()) return {};
  if (sample.plain == 0 && !whole)
    refuse("it starts with more than the limit of {} bytes of comments", kLongestRecord);
  if (sample.plain == 0 && !sample.header)
    return {.description = "no rows, only lines that start with #, % or //, or end in a colon"};

  Dialect dialect = options.layout.value_or(TableLayout::kRows) == TableLayout::kRows
                        ? pair_dialect(head, sample, keys, options)
                        : user_row_dialect(sample, options);
  dialect.sequential |= std::ranges::any_of(records, [&](const Record& row) {
    return row.begin >= dialect.start && count_line_ends(head.substr(row.begin, row.end - row.begin)) > 1;
  });
  return dialect;
}

}  // namespace halfstep
