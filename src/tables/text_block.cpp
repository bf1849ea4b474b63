// Arrow parses a block whole. If anything in it is amiss, the block is halved until the record stands alone,
// so the fast path keeps no account of lines, and the slow one has the exact line.

#include "tables/text_block.hpp"

#include <arrow/csv/options.h>
#include <arrow/csv/parser.h>
#include <arrow/memory_pool.h>

#include <cmath>

#include "base/fail.hpp"
#include "tables/records.hpp"
#include "tables/times.hpp"

namespace halfstep {
namespace {

/// Parsed rows on their way to the builder.
struct ParsedRows {
  std::vector<std::string_view> users;
  std::vector<std::string_view> items;
  std::vector<float> values;
  std::vector<double> times;
};

template <class Visit>
void each_cell(const arrow::csv::BlockParser& parser, int column, const Visit& visit) {
  static_cast<void>(
      parser.VisitColumn(column, [&](const std::uint8_t* data, std::uint32_t size, bool /*quoted*/) {
        visit(trimmed({reinterpret_cast<const char*>(data), size}));
        return arrow::Status::OK();
      }));
}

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
  }
}

/// Adds all of the block's rows, or throws InputError and adds none.
void add_whole(const TextBlock& block, const Dialect& dialect, Sink& sink) {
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
    refuse("it has {} field{} where {} are expected", row.actual_columns, row.actual_columns == 1 ? "" : "s",
           row.expected_columns);
  };
  arrow::csv::BlockParser parser(arrow::system_memory_pool(), format, dialect.width, -1,
                                 std::numeric_limits<std::int32_t>::max());
  std::uint32_t parsed = 0;
  if (const arrow::Status status = parser.ParseFinal(text, &parsed); !status.ok())
    refuse("{}", status.message());

  const Columns& columns = dialect.columns;
  ParsedRows rows;
  rows.users.reserve(parser.num_rows());
  rows.items.reserve(parser.num_rows());
  each_cell(parser, columns.user, [&](std::string_view cell) { rows.users.push_back(cell); });
  each_cell(parser, columns.item, [&](std::string_view cell) { rows.items.push_back(cell); });
  if (!dialect.header.empty() && columns.user < std::ssize(dialect.header) &&
      columns.item < std::ssize(dialect.header)) {
    for (std::size_t i = 0; i < rows.users.size(); ++i) {
      if (rows.users[i] == dialect.header[columns.user] && rows.items[i] == dialect.header[columns.item]) {
        refuse("it repeats the header's names");
      }
    }
  }
  if (columns.value >= 0) {
    rows.values.reserve(parser.num_rows());
    each_cell(parser, columns.value,
              [&](std::string_view cell) { rows.values.push_back(to_value(cell, dialect.decimal)); });
  }
  if (columns.time >= 0 && sink.options().times) {
    each_cell(parser, columns.time, [&](std::string_view cell) { rows.times.push_back(to_time(cell)); });
  }
  if (dialect.matrix) check_and_mirror(dialect, *dialect.matrix, rows);
  sink.add({rows.users, rows.items, rows.values, rows.times}, block.offset);
  sink.records += parser.num_rows();
}

/// A row of empty cells, or the header again where files were joined.
bool holds_no_data(const std::vector<Field>& fields, const Dialect& dialect) {
  std::vector<std::string> cells;
  std::ranges::transform(fields, std::back_inserter(cells), &Field::text);
  return cells == dialect.header || std::ranges::all_of(cells, &std::string::empty);
}

}  // namespace

void parse_block(const TextBlock& block, const Dialect& dialect, Sink& sink) {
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
  parse_block({first, block.offset, block.line}, dialect, sink);
  const Offset line = block.line + static_cast<Offset>(count_line_ends(first));
  if (sink.stopped() && sink.first_rejected() < line) return;
  parse_block({block.text.substr(cut), block.offset + std::ssize(first), line}, dialect, sink);
}

}  // namespace halfstep
