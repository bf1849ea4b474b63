#include "tables/dialect.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "tables/records.hpp"

namespace halfstep {
namespace {

// Comments count towards neither of these.
constexpr int kSampleRecords = 500;
/// A title may fill this many lines above a header.
constexpr int kLongestPreamble = 100;

struct Separator {
  std::string_view text;
  std::string_view name;
  /// Of two that fit equally well, the one that ids and titles are less likely to hold.
  int trust;
};
constexpr Separator kSeparators[] = {{"::", "::", 3},   {"\t", "tab", 3}, {";", "semicolon", 2},
                                     {",", "comma", 1}, {"|", "pipe", 1}, {kSpaces, "space", 0}};

struct Record {
  std::size_t begin;
  std::size_t end;
  std::vector<std::string> cells;
  bool comment;

  [[nodiscard]] int width() const { return static_cast<int>(cells.size()); }
  [[nodiscard]] auto filled() const {
    return std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
  }
  [[nodiscard]] bool has_number() const {
    return std::ranges::any_of(
        cells, [](const std::string& cell) { return to_number(cell) || looks_like_time(cell); });
  }
};

/// The first records under one separator, without the blank ones.
class Reading {
 public:
  Reading(std::string_view head, std::size_t start, bool whole, const Separator& candidate,
          const ReadOptions& options)
      : separator(candidate) {
    RecordScanner scanner(head.substr(start), separator.text);
    for (std::size_t begin = start; plain < kSampleRecords && scanner.next();
         begin = start + scanner.position()) {
      Record record{begin, start + scanner.position(), {}, false};
      if (record.end == head.size() && !whole) break;
      for (const Field& field : scanner.fields()) record.cells.push_back(field.text());
      record.comment = head[begin] == '#' || head[begin] == '%' || head.substr(begin).starts_with("//");
      if (record.comment && separator.text == kSpaces && record.cells[0].size() == 1)
        record.cells.erase(record.cells.begin());
      if (record.filled() == 0) continue;
      plain += record.comment ? 0 : 1;
      records.push_back(std::move(record));
    }
    std::map<int, int> widths;
    for (const Record& record : records) widths[record.width()] += record.comment ? 0 : 1;
    for (const auto& [width, count] : widths) {
      if (width >= 2 && count > 0 && count >= fitting)
        std::tie(usual_width, fitting) = std::pair(width, count);
    }
    if (options.header != false) find_named_header(options);
  }

  /// A named header decides. Else the separator that gives most records one width,
  /// where a few odd lines do not count.
  [[nodiscard]] auto merit() const {
    const bool fits_nearly_all = fitting * 10 >= plain * 9;
    return std::tuple(header.has_value(), fits_nearly_all ? std::numeric_limits<int>::max() : fitting,
                      separator.trust, usual_width);
  }

  Separator separator;
  std::vector<Record> records;
  /// How many are not comments.
  int plain = 0;
  int usual_width = 0;
  int fitting = 0;
  std::optional<std::size_t> header;

 private:
  /// The first record with known names that has the data's width. Rows of data end the search.
  void find_named_header(const ReadOptions& options) {
    int most_names = 0;
    int passed = 0;
    for (std::size_t i = 0; i < records.size() && passed < kLongestPreamble; ++i) {
      const Record& record = records[i];
      passed += record.comment ? 0 : 1;
      const bool like_data = record.has_number() && !record.comment && record.width() == usual_width;
      const bool next_like_data =
          i + 1 < records.size() && records[i + 1].has_number() && records[i + 1].width() == usual_width;
      if (like_data && next_like_data) return;
      const int names = record.has_number() ? 0 : count_known_names(record.cells, options);
      const bool splits_data = i + 1 == records.size() || usual_width >= 2;
      const bool right_width =
          record.width() == usual_width || (separator.text != kSpaces && !record.comment);
      if (names >= 2 && names > most_names && splits_data && right_width) {
        header = i;
        most_names = names;
      }
    }
  }
};

Reading best_reading(std::string_view head, std::size_t start, bool whole, const ReadOptions& options) {
  if (!options.separator.empty()) {
    const auto is_meant = [&](const Separator& known) {
      return options.separator == known.name || options.separator == known.text;
    };
    if (const auto* known = std::ranges::find_if(kSeparators, is_meant); known != std::end(kSeparators)) {
      return {head, start, whole, *known, options};
    }
    if (options.separator.size() != 1 || options.separator == "\"" || is_line_end(options.separator[0])) {
      refuse("--separator must be one character, ::, tab or space, not {}", shown(options.separator));
    }
    return {head, start, whole, {options.separator, options.separator, 0}, options};
  }
  std::vector<Reading> readings;
  for (const Separator& separator : kSeparators)
    readings.emplace_back(head, start, whole, separator, options);
  return std::move(*std::ranges::max_element(readings, {}, &Reading::merit));
}

std::vector<std::string> column_of(std::span<const Record> records, int column, int width) {
  std::vector<std::string> cells;
  for (const Record& record : records) {
    if (record.width() == width) cells.push_back(record.cells[column]);
  }
  return cells;
}

/// A comment, or a title. A line that starts with a number is neither: it is a row, even if a bad one.
bool is_preamble(const Record& record, int width) {
  if (record.comment) return true;
  if (to_number(record.cells[0])) return false;
  return record.filled() < 2 || (record.width() != width && !record.has_number());
}

/// Names that we do not know: a first record without numbers, above a column of them.
bool is_unknown_header(std::span<const Record> records, int width) {
  if (records.size() < 2 || records[0].has_number() || records[0].width() != width) return false;
  for (int column = 0; column < width; ++column) {
    const Contents contents = contents_of(column_of(records.subspan(1), column, width));
    if ((contents == Contents::kNumbers || contents == Contents::kTimes) && !records[0].cells[column].empty())
      return true;
  }
  return false;
}

Decimal decimal_of(const Dialect& dialect, std::span<const Record> rows, const ReadOptions& options) {
  if (options.decimal_comma) return *options.decimal_comma ? Decimal::kComma : Decimal::kPoint;
  if (dialect.separator != ";" || dialect.columns.value < 0) return Decimal::kPoint;
  Decimal decimal = Decimal::kEither;
  for (const std::string& cell : column_of(rows, dialect.columns.value, dialect.width)) {
    if (cell.find(',') != std::string::npos) return Decimal::kComma;
    if (cell.find('.') != std::string::npos && !may_mark_thousands(cell)) decimal = Decimal::kPoint;
  }
  return decimal;
}

}  // namespace

Dialect find_dialect(std::string_view head, bool whole, const ReadOptions& options) {
  const std::size_t start = head.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  if (head.substr(start).starts_with("%%MatrixMarket")) return matrix_market_dialect(head, options);
  if (head.substr(0, 1024).find('\0') != std::string_view::npos) {
    refuse(
        "it is not plain text. Save it as UTF-8 CSV; if it is compressed, end its name in .gz, .zst or .bz2");
  }

  Reading reading = best_reading(head, start, whole, options);
  std::span<const Record> rows = reading.records;
  if (rows.empty() && !whole) refuse("its first line is longer than the limit of {} bytes", kLongestRecord);
  if (rows.empty()) return {};
  if (reading.plain == 0 && !whole)
    refuse("it starts with more than the limit of {} bytes of comments", kLongestRecord);
  if (reading.usual_width == 0 && !reading.header) {
    if (reading.plain == 0) return {.description = "no rows, only lines that start with #, % or //"};
    refuse("its lines have one field, and need a user and an item; --separator names an unusual separator");
  }

  std::size_t above = reading.header.value_or(0);
  if (!reading.header) {
    while (above + 1 < rows.size() && is_preamble(rows[above], reading.usual_width)) ++above;
    if (options.header.value_or(is_unknown_header(rows.subspan(above), reading.usual_width)))
      reading.header = above;
  }
  Dialect dialect;
  dialect.separator = reading.separator.text;
  dialect.width = reading.header ? rows[above].width() : reading.usual_width;
  dialect.start = reading.header ? rows[above].end : rows[above].begin;
  if (reading.header) dialect.header = rows[above].cells;
  rows = rows.subspan(reading.header ? above + 1 : above);
  // Some programs end every row with a separator.
  if (!rows.empty() && rows[0].width() == dialect.width + 1 && rows[0].cells.back().empty()) ++dialect.width;

  std::vector<std::string> names = dialect.header;
  names.resize(dialect.width);
  dialect.columns = find_columns(
      names, [&](int column) { return contents_of(column_of(rows, column, dialect.width)); }, options);
  dialect.decimal = decimal_of(dialect, rows, options);
  dialect.multiline = std::ranges::any_of(rows, [&](const Record& row) {
    return count_line_ends(head.substr(row.begin, row.end - row.begin)) > 1;
  });
  dialect.description = fmt::format(
      "{}-separated, {}{}; {}", reading.separator.name, reading.header ? "with a header" : "no header",
      above > 0 ? fmt::format(", {} line{} of title or comment", above, above == 1 ? "" : "s") : "",
      dialect.columns.description);
  return dialect;
}

}  // namespace halfstep
