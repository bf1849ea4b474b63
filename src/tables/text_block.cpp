// Arrow parses a block whole. If anything in it is amiss, the block is halved until the record stands alone,
// so the fast path keeps no account of lines, and the slow one has the exact line.

#include "tables/text_block.hpp"

#include <arrow/csv/options.h>
#include <arrow/csv/parser.h>
#include <arrow/memory_pool.h>

#include <cmath>

#include "base/fail.hpp"
#include "tables/headings.hpp"
#include "tables/json_lines.hpp"
#include "tables/records.hpp"
#include "tables/times.hpp"
#include "tables/user_rows.hpp"

namespace halfstep {
namespace {

using Cells = std::vector<std::string_view>;

/// Parsed rows on their way to the builder.
struct ParsedRows {
  Cells users;
  Cells items;
  std::vector<float> values;
  std::vector<double> times;
  Cells events;
};

void check_and_mirror(const Dialect& dialect, const MarketHeader& matrix, ParsedRows& rows) {
  const auto check = [](std::string_view index, Offset size) {
    const double number = to_number(index, Decimal::kPoint).value_or(0);
    if (!(number >= 1 && number <= static_cast<double>(size)) || number != std::floor(number)) {
      refuse("the index {} is not from 1 to {}", shown(index), size);
    }
  };
  const auto mirror = static_cast<float>(matrix.mirror());
  const bool users_are_rows = dialect.columns.user == 0;
  for (std::size_t i = 0, count = rows.users.size(); i < count; ++i) {
    check(rows.users[i], users_are_rows ? matrix.rows : matrix.columns);
    check(rows.items[i], users_are_rows ? matrix.columns : matrix.rows);
    if (mirror == 0 || rows.users[i] == rows.items[i]) continue;
    rows.users.push_back(rows.items[i]);
    rows.items.push_back(rows.users[i]);
    if (!rows.values.empty()) rows.values.push_back(mirror * rows.values[i]);
    if (!rows.times.empty()) rows.times.push_back(rows.times[i]);
    if (!rows.events.empty()) rows.events.push_back(rows.events[i]);
  }
}

void check_header_is_not_repeated(const ParsedRows& rows, const std::function<Cells(int)>& cells,
                                  const Dialect& dialect) {
  const std::vector<std::string>& header = dialect.header;
  const Columns& columns = dialect.columns;
  // Its 0, 1 and 2 are good ids, but no row has an empty index.
  if (is_numbered_header(header)) {
    if (std::ranges::any_of(cells(0), &std::string_view::empty)) refuse("its row number is missing");
    return;
  }
  const auto matches = [&](int column, std::string_view cell) {
    return column >= std::ssize(header) || cell == header[column];
  };
  if (std::min(columns.user, columns.item) >= std::ssize(header)) return;
  for (std::size_t i = 0; i < rows.users.size(); ++i) {
    if (matches(columns.user, rows.users[i]) && matches(columns.item, rows.items[i]))
      refuse("it repeats the header's names");
  }
}

/// Adds `count` rows, or throws InputError and adds none. `own_cells` gives a column of the file's own.
void add_rows(const std::function<Cells(int)>& own_cells, Offset count, const TextBlock& block,
              const Dialect& dialect, Sink& sink) {
  const ChosenColumns& columns = dialect.columns;
  const auto cells = [&](int column) {
    const int constant = column - columns.own();
    if (constant < 0) return own_cells(column);
    return Cells(count, constant == 0 && dialect.form == TextForm::kBlocks ? block.heading
                                                                           : columns.constants[constant]);
  };
  ParsedRows rows{cells(columns.user), cells(columns.item)};
  check_header_is_not_repeated(rows, own_cells, dialect);
  if (columns.value >= 0) {
    rows.values.reserve(count);
    for (const std::string_view cell : cells(columns.value))
      rows.values.push_back(to_value(cell, dialect.decimal));
  }
  if (columns.time >= 0 && sink.options().reads_times()) {
    rows.times.reserve(count);
    for (const std::string_view cell : cells(columns.time))
      rows.times.push_back(to_time(cell, columns.date_order));
  }
  if (columns.event >= 0) rows.events = cells(columns.event);
  if (dialect.matrix) check_and_mirror(dialect, *dialect.matrix, rows);
  std::vector<KeptColumn> others;
  if (sink.kept != nullptr && dialect.form == TextForm::kJson) {
    others = kept_fields(block.text, columns, sink.options());
  } else if (sink.kept != nullptr && !dialect.matrix) {
    others =
        columns_to_keep(columns, sink.options(), [&](int column) { return column_of_texts(cells(column)); });
  }
  sink.add({.users = rows.users,
            .items = rows.items,
            .values = rows.values,
            .times = rows.times,
            .events = rows.events},
           block.offset, std::move(others));
  sink.records += count;
}

void add_delimited(const TextBlock& block, const Dialect& dialect, Sink& sink) {
  arrow::csv::ParseOptions format;
  format.delimiter = dialect.separator[0];
  std::string rewritten;
  std::string_view text = block.text;
  if (dialect.separator.size() > 1 || dialect.separator == kSpaces ||
      text.find('"') != std::string_view::npos) {
    text = rewritten = rewrite(text, dialect.separator);
    format.delimiter = kUnitSeparator;
    format.newlines_in_values = true;
  }
  format.invalid_row_handler = [](const arrow::csv::InvalidRow& row) -> arrow::csv::InvalidRowResult {
    refuse_width(row.actual_columns, row.expected_columns);
  };
  arrow::csv::BlockParser parser(arrow::system_memory_pool(), format, dialect.width, -1,
                                 std::numeric_limits<std::int32_t>::max());
  std::uint32_t parsed = 0;
  if (const arrow::Status status = parser.ParseFinal(text, &parsed); !status.ok())
    refuse("{}", status.message());

  const auto cells = [&](int column) {
    Cells found;
    found.reserve(parser.num_rows());
    std::ignore =
        parser.VisitColumn(column, [&](const std::uint8_t* data, std::uint32_t size, bool /*quoted*/) {
          found.push_back(trimmed({reinterpret_cast<const char*>(data), size}));
          return arrow::Status::OK();
        });
    return found;
  };
  add_rows(cells, parser.num_rows(), block, dialect, sink);
}

void add_json(const TextBlock& block, const Dialect& dialect, Sink& sink) {
  const std::vector<std::string>& names = dialect.columns.names;
  const JsonRows rows(block.text, names, dialect.columns.needed(sink.options()));
  add_rows([&](int column) { return rows.cells(names[column]); }, rows.size(), block, dialect, sink);
}

/// Adds all of the block's rows, or throws InputError and adds none.
void add_whole(const TextBlock& block, const Dialect& dialect, Sink& sink) {
  if (dialect.form == TextForm::kJson) return add_json(block, dialect, sink);
  if (dialect.form == TextForm::kAdjacency || dialect.form == TextForm::kWide)
    return add_user_rows(block, dialect, sink);
  add_delimited(block, dialect, sink);
}

/// A row of empty cells, or the header again where files were joined.
bool holds_no_data(const std::vector<Field>& fields, const Dialect& dialect) {
  std::vector<std::string> cells;
  std::ranges::transform(fields, std::back_inserter(cells), &Field::text);
  return cells == dialect.header || std::ranges::all_of(cells, &std::string::empty);
}

void parse_rows(const TextBlock& block, const Dialect& dialect, Sink& sink) {
  std::string reason;
  try {
    return add_whole(block, dialect, sink);
  } catch (const InputError& error) {
    reason = error.what();
  }
  RecordScanner scanner(block.text, dialect.separator);
  scanner.next();
  std::size_t cut = scanner.position();
  if (cut == block.text.size()) {
    if (!holds_no_data(scanner.fields(), dialect)) sink.reject(block.line, reason);
    return;
  }
  while (scanner.next() && scanner.position() <= block.text.size() / 2) cut = scanner.position();
  const std::string_view first = block.text.substr(0, cut);
  parse_rows({first, block.offset, block.line, block.heading}, dialect, sink);
  const Offset line = block.line + static_cast<Offset>(count_line_ends(first));
  if (sink.stopped() && sink.first_rejected() < line) return;
  parse_rows({block.text.substr(cut), block.offset + std::ssize(first), line, block.heading}, dialect, sink);
}

}  // namespace

void parse_block(const TextBlock& block, const Dialect& dialect, Sink& sink) {
  if (dialect.form != TextForm::kBlocks) return parse_rows(block, dialect, sink);
  Offset line = block.line;
  for (std::optional<Heading> heading = next_heading(block.text); heading;) {
    const std::optional<Heading> next = next_heading(block.text, heading->end);
    const std::string_view rows =
        block.text.substr(0, next ? next->begin : block.text.size()).substr(heading->end);
    ++line;
    if (sink.stopped() && sink.first_rejected() < line) return;
    if (!rows.empty())
      parse_rows({rows, block.offset + static_cast<Offset>(heading->end), line, heading->id}, dialect, sink);
    line += static_cast<Offset>(count_line_ends(rows));
    heading = next;
  }
}

}  // namespace halfstep
