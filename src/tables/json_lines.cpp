#include "tables/json_lines.hpp"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/json/parser.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.hpp"
#include "tables/records.hpp"

namespace halfstep {
namespace {

constexpr std::string_view kBlank = " \t\r\n";

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlank), text.size()));
}

/// Takes the next line that is not blank off the text. Empty at its end.
std::string_view take_line(std::string_view& text) {
  text = after_blanks(text);
  const std::string_view line = text.substr(0, std::ranges::find_if(text, is_line_end) - text.begin());
  text.remove_prefix(line.size());
  return line;
}

/// Calls visit(place) for each byte that is not part of a string.
template <class Visit>
void outside_strings(std::string_view line, const Visit& visit) {
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"') {
      quoted = !quoted;
    } else if (!quoted) {
      visit(at);
    } else if (line[at] == '\\') {
      ++at;
    }
  }
}

/// The parsers go down by recursion, and Arrow's across line ends.
void check_depth(std::string_view line) {
  constexpr int kDeepest = 200;
  int depth = 0;
  outside_strings(line, [&](std::size_t at) {
    if (line[at] == ']' || line[at] == '}') --depth;
    if ((line[at] == '[' || line[at] == '{') && ++depth > kDeepest)
      refuse("it is nested more than {} deep", kDeepest);
  });
  if (depth != 0) refuse("it is not one JSON object");
}

/// Python writes NaN and Infinity, which Arrow takes and JSON does not have. They become strings.
std::string strict(std::string_view line) {
  std::string text;
  std::size_t copied = 0;
  outside_strings(line, [&](std::size_t at) {
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (at < copied || !line.substr(at).starts_with(word)) continue;
      text += fmt::format("{}\"{}\"", line.substr(copied, at - copied), word);
      copied = at + word.size();
    }
  });
  return text.append(line.substr(copied));
}

/// Numbers and strings come as dictionaries of their text.
std::shared_ptr<arrow::StructArray> parse(std::string_view lines, const arrow::json::ParseOptions& format) {
  Offset count = 0;
  std::string_view rest = lines;
  for (std::string_view line = take_line(rest); !line.empty(); line = take_line(rest), ++count)
    check_depth(line);
  std::unique_ptr<arrow::json::BlockParser> parser;
  std::shared_ptr<arrow::Array> rows;
  arrow::Status status = arrow::json::BlockParser::Make(arrow::system_memory_pool(), format, &parser);
  if (status.ok()) status = parser->Parse(std::make_shared<arrow::Buffer>(lines));
  if (status.ok()) status = parser->Finish(&rows);
  // Arrow's row is that of the block.
  if (!status.ok()) refuse("{}", status.message().substr(0, status.message().rfind(" in row ")));
  // It pays no heed to line ends.
  if (rows->length() != count || rows->type_id() != arrow::Type::STRUCT) refuse("it is not one JSON object");
  return std::static_pointer_cast<arrow::StructArray>(rows);
}

std::string_view cell_of(const arrow::Array& column, Offset row) {
  if (column.IsNull(row)) return "";
  if (column.type_id() == arrow::Type::BOOL)
    return static_cast<const arrow::BooleanArray&>(column).Value(row) ? "true" : "false";
  if (column.type_id() != arrow::Type::DICTIONARY) return "{...}";
  const auto& coded = static_cast<const arrow::DictionaryArray&>(column);
  return trimmed(
      static_cast<const arrow::StringArray&>(*coded.dictionary()).GetView(coded.GetValueIndex(row)));
}

/// The first lines, each parsed alone, so that neither a bad one nor a field of changing type is in the way.
struct JsonSample {
  JsonSample(std::string_view text, int most_rows) {
    for (int lines = 0; lines < most_rows; ++lines) {
      const std::string_view line = take_line(text);
      if (line.empty()) break;
      try {
        add(*parse(line, arrow::json::ParseOptions::Defaults()));
      } catch (const InputError& error) {
        if (fault.empty()) fault = error.what();
      }
    }
  }

  void add(const arrow::StructArray& row) {
    for (int i = 0; i < row.num_fields(); ++i) {
      const std::string& name = row.type()->field(i)->name();
      if (!cells.contains(name)) names.push_back(name);
      cells[name].emplace_back(cell_of(*row.field(i), 0));
      const arrow::Type::type type = row.field(i)->type_id();
      if (type == arrow::Type::DICTIONARY) plain.insert(name);
      if (type != arrow::Type::DICTIONARY && type != arrow::Type::NA) nested_or_boolean.insert(name);
    }
  }

  std::vector<std::string> names;
  std::map<std::string, std::vector<std::string>> cells;
  std::set<std::string> plain;
  std::set<std::string> nested_or_boolean;
  /// Of the first bad line.
  std::string fault;
};

constexpr const char* kHowToWrite =
    "JSON must have an object a line for each row, as from pandas' to_json(orient=\"records\", lines=True) "
    "or jq -c '.[]'";

}  // namespace

bool is_json(std::string_view text) {
  text = after_blanks(text);
  if (text.starts_with('[')) text = after_blanks(text.substr(1));
  return text.starts_with('{') && after_blanks(text.substr(1)).starts_with('"');
}

Dialect json_dialect(std::string_view head, std::size_t start, bool whole, const std::vector<FolderKey>& keys,
                     const ReadOptions& options) {
  check_layout_is_rows(options);
  std::string_view lines = head.substr(start);
  if (after_blanks(lines).starts_with('[')) refuse("it is a list. {}", kHowToWrite);
  if (!whole) lines = lines.substr(0, lines.find_last_of("\r\n") + 1);
  if (lines.empty())
    refuse("its first line is longer than the limit of {} bytes. {}", kLongestRecord, kHowToWrite);
  JsonSample sample(lines, kSampleRows);
  if (sample.names.empty()) refuse("its first line cannot be read: {} {}", sample.fault, kHowToWrite);

  Dialect dialect{.form = TextForm::kJson,
                  .separator = std::string(1, kUnitSeparator),
                  .width = static_cast<int>(sample.names.size()),
                  .start = start,
                  .description = "JSON lines"};
  const Sample cells = [&](int column, int rows) -> std::vector<std::string> {
    const std::string& name = sample.names[column];
    return rows > kSampleRows ? JsonSample(lines, rows).cells[name] : sample.cells[name];
  };
  dialect.columns = choose_by_sample(sample.names, cells, keys, options);
  for (const int column : dialect.columns.needed(options)) {
    const std::string& name = sample.names[column];
    if (sample.nested_or_boolean.contains(name) && !sample.plain.contains(name))
      refuse("its field {} holds neither numbers nor strings. {}", shown(name), kHowToWrite);
  }
  return dialect;
}

std::vector<KeptColumn> kept_fields(std::string_view lines, ChosenColumns columns,
                                    const ReadOptions& options) {
  const int own = columns.own();
  std::map<std::string, std::vector<std::string>> fields;
  std::size_t rows = 0;
  for (std::string_view line = take_line(lines); !line.empty(); line = take_line(lines), ++rows) {
    const auto object = nlohmann::ordered_json::parse(strict(line), nullptr, false);
    if (!object.is_object()) refuse("it is not strict JSON in UTF-8, so its other fields cannot be copied");
    for (const auto& [name, field] : object.items()) {
      if (!fields.contains(name) && std::ranges::count(columns.names, name) == 0)
        columns.names.push_back(name);
      std::vector<std::string>& cells = fields[name];
      cells.resize(rows);
      if (!field.is_null()) cells.push_back(field.is_string() ? field.get<std::string>() : field.dump());
    }
  }
  return columns_to_keep(columns, options, [&](int column) {
    std::vector<std::string>& cells = fields[columns.names[column]];
    const bool is_constant = column >= own && column - own < std::ssize(columns.constants);
    cells.resize(rows, is_constant ? columns.constants[column - own] : "");
    return column_of_texts(std::vector<std::string_view>(cells.begin(), cells.end()));
  });
}

JsonRows::JsonRows(std::string_view lines, std::span<const std::string> names, std::span<const int> wanted) {
  arrow::FieldVector fields;
  // This is the one type for which the parser takes both numbers and strings. It converts neither.
  for (const int column : wanted) fields.push_back(arrow::field(names[column], arrow::decimal128(1, 0)));
  arrow::json::ParseOptions format;
  format.explicit_schema = arrow::schema(std::move(fields));
  format.unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore;
  rows_ = parse(lines, format);
}

Offset JsonRows::size() const { return rows_->length(); }

std::vector<std::string_view> JsonRows::cells(const std::string& name) const {
  const std::shared_ptr<arrow::Array> column = rows_->GetFieldByName(name);
  std::vector<std::string_view> cells(size());
  for (Offset row = 0; row < size(); ++row) cells[row] = cell_of(*column, row);
  return cells;
}

}  // namespace halfstep
