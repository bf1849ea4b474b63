#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "data/amounts.hpp"
#include "tables/catalogue_header.hpp"
#include "tables/json_lines.hpp"
#include "tables/records.hpp"
#include "tables/text_sample.hpp"
#include "tables/whole_table.hpp"

namespace halfstep {
namespace {

using Json = nlohmann::ordered_json;

void add_cell(const Json& value, TableColumn& column) {
  if (!value.is_null() && !value.is_structured())
    column.words.push_back(value.is_string() ? value.get<std::string>() : value.dump());
}

std::vector<TableColumn> columns_of_json(std::string_view text) {
  std::vector<TableColumn> columns;
  Offset rows = 0;
  for (Offset line = 1; !text.empty(); ++line) {
    const std::string_view own = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(own.size() + 1, text.size()));
    if (own.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    const Json object = Json::parse(own, nullptr, false);
    if (!object.is_object()) refuse("line {} is not a JSON object; write one object a line", line);
    for (const auto& field : object.items()) {
      TableColumn& column = column_named(columns, field.key(), rows);
      if (!field.value().is_array()) add_cell(field.value(), column);
      for (std::size_t i = 0; field.value().is_array() && i < field.value().size(); ++i)
        add_cell(field.value()[i], column);
    }
    for (TableColumn& column : columns) column.end_row();
    ++rows;
  }
  return columns;
}

/// Pipes and spaces separate the values within a catalogue's cells, so any other separator that fits comes
/// first.
TextSample sample_of(std::string_view text) {
  for (const char* separator : {"tab", "::", ";", ","}) {
    TextSample sample = sample_text(text, 0, true, {.separator = separator, .header = false});
    const auto first = std::ranges::find(sample.records, false, &Record::comment);
    if (first != sample.records.end() && first->width() == sample.usual_width &&
        sample.fitting * 2 > sample.plain)
      return sample;
  }
  return sample_text(text, 0, true, {.header = false});
}

/// Spreadsheets separate by semicolons where the comma is taken, but other programs do so beside points too.
/// Between commas, a cell with one may as well be a list.
bool has_decimal_commas(const TextSample& sample) {
  if (sample.separator.text == ",") return false;
  DecimalPoll poll;
  for (const Record& record : sample.records) {
    for (const std::string& cell : record.cells) poll.hear(cell);
  }
  return poll.winner(sample.separator.text == ";" ? Decimal::kComma : Decimal::kPoint) == Decimal::kComma;
}

std::vector<TableColumn> columns_of_delimited(std::string_view text) {
  const TextSample sample = sample_of(text);
  const auto [first, headed] = top_of_catalogue(sample);
  std::vector<TableColumn> columns;
  columns.reserve(first.cells.size());
  for (const bool commas = has_decimal_commas(sample); const std::string& cell : first.cells)
    columns.push_back({.name = headed ? cell : std::to_string(columns.size() + 1), .decimal_comma = commas});

  const std::size_t start = headed ? first.end : first.begin;
  RecordScanner scanner(text.substr(start), sample.separator.text);
  for (std::size_t begin = start; scanner.next(); begin = start + scanner.position()) {
    const std::vector<Field>& fields = scanner.fields();
    if (std::ranges::all_of(fields, [](const Field& field) { return trimmed(field.raw).empty(); })) continue;
    if (headed && repeats(first, fields)) continue;
    const auto line = [&] { return count_line_ends(text.substr(0, begin)) + 1; };
    if (std::ranges::count(fields, Field::Quoting::kUnclosed, &Field::quoting) > 0)
      refuse("line {} has a quote that is not closed", line());
    if (fields.size() != columns.size()) {
      if (is_comment(text.substr(begin))) continue;
      refuse("line {} has {} fields, and the first has {}", line(), fields.size(), columns.size());
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      columns[i].words.push_back(fields[i].text());
      columns[i].end_row();
    }
  }
  return columns;
}

}  // namespace

std::vector<TableColumn> columns_of_text(std::string_view text) {
  text = without_byte_order_mark(text);
  if (text.substr(0, kLongestRecord).find('\0') != std::string_view::npos)
    refuse("it is not UTF-8 text; save it as that, or as Parquet");
  return is_json(text) ? columns_of_json(text) : columns_of_delimited(text);
}

}  // namespace halfstep
