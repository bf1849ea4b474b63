// A table as people keep it, made into ids and tidy cells.

#include <algorithm>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/spaces.hpp"
#include "data/amounts.hpp"
#include "data/catalogue_index.hpp"
#include "data/column_names.hpp"
#include "halfstep/features.hpp"

namespace halfstep {
namespace {

constexpr std::array<std::string_view, 6> kFurtherBlanks{"#N/A", "n/a", "<NA>", "\\N", "-", "?"};

bool is_enclosed(std::string_view text, char open, char close) {
  return text.size() >= 2 && text.front() == open && text.back() == close;
}

void make_numbers_plain(TableColumn& column) {
  DecimalPoll poll;
  for (const std::string& word : column.words) poll.hear(word);
  const Decimal decimal = poll.winner(column.decimal_comma ? Decimal::kComma : Decimal::kPoint);
  for (std::string& word : column.words) {
    std::optional<std::string> plain = plain_amount(word, decimal);
    if (!plain) continue;
    if (column.sample_reading.empty() &&
        word.find_first_of(decimal == Decimal::kPoint ? "," : ",.") != std::string::npos) {
      column.sample_reading = fmt::format("{} is read as {}", shown(word), *plain);
      column.reading_is_guessed = poll.winner(Decimal::kEither) == Decimal::kEither;
    }
    word = std::move(*plain);
  }
}

/// pandas writes a column of whole numbers as floats once one is missing.
void drop_zero_fraction(std::string& word) {
  if (word.size() > 2 && word.ends_with(".0") && word.find_first_not_of("-0123456789") == word.size() - 2)
    word.resize(word.size() - 2);
}

/// So that a value is the same word in every form of file.
void add_word(std::string_view word, std::vector<std::string>& words) {
  word = without_spaces(word);
  if (is_blank(word) || std::ranges::count(kFurtherBlanks, word) > 0) return;
  const std::optional<bool> truth = to_truth(word);
  std::string& own = words.emplace_back(truth ? (*truth ? "true" : "false") : word);
  std::ranges::replace_if(own, [](char byte) { return byte == '\n' || byte == '\r'; }, ' ');
}

/// The inside of a list as JSON, Python, NumPy or PostgreSQL write one.
void add_list(std::string_view list, std::vector<std::string>& words) {
  const std::string_view separators = list.find(',') != std::string_view::npos ? "," : kSpaces;
  while (!(list = without_spaces(list)).empty()) {
    const std::size_t closed =
        list[0] == '"' || list[0] == '\'' ? list.find(list[0], 1) : std::string_view::npos;
    const bool quoted = closed != std::string_view::npos;
    const std::size_t end = std::min(list.find_first_of(separators, quoted ? closed : 0), list.size());
    add_word(quoted ? list.substr(1, closed - 1) : list.substr(0, end), words);
    list.remove_prefix(std::min(end + 1, list.size()));
  }
}

void add_cell(std::string_view cell, std::vector<std::string>& words) {
  cell = without_spaces(cell);
  if (is_enclosed(cell, '[', ']') || is_enclosed(cell, '{', '}'))
    return add_list(cell.substr(1, cell.size() - 2), words);
  for (std::size_t end = 0; !cell.empty(); cell.remove_prefix(std::min(end + 1, cell.size())))
    add_word(cell.substr(0, end = std::min(cell.find('|'), cell.size())), words);
}

TableColumn tidied(TableColumn column, ColumnName::Of side) {
  if (!column.numbers.empty()) return column;
  TableColumn tidy{.name = column.name, .decimal_comma = column.decimal_comma};
  for (Offset row = 0; row < column.rows(); ++row) {
    for (Offset i = column.offsets[row]; i < column.offsets[row + 1]; ++i)
      add_cell(column.words[i], tidy.words);
    tidy.end_row();
  }
  if (!ColumnName(column.name).may_name_ids(side)) make_numbers_plain(tidy);
  std::ranges::for_each(tidy.words, drop_zero_fraction);
  return tidy;
}

void check_column(const TableColumn& column, Offset rows) {
  if (column.rows() != rows || column.offsets[0] != 0 || !std::ranges::is_sorted(column.offsets) ||
      column.offsets.back() != std::ssize(column.words) + std::ssize(column.numbers))
    refuse("the column {} does not have {} rows", shown(column.name), rows);
  if (!column.words.empty() && !column.numbers.empty())
    refuse("the column {} has lists of floats in some rows, and other cells in others", shown(column.name));
}

/// A name in another alphabet has no plain letters either.
bool numbers_the_rows(const TableColumn& column) {
  const ColumnName name(column.name);
  return name.is_row_number() && (column.name.empty() || column.name == "#" || !name.plain().empty());
}

/// The first of the likeliest.
std::size_t find_ids(std::span<const TableColumn> columns, std::string_view side, std::string_view given) {
  const auto own = side == "user" ? ColumnName::Of::kUser : ColumnName::Of::kItem;
  const auto other = side == "user" ? ColumnName::Of::kItem : ColumnName::Of::kUser;
  const auto likelihood = [&](const TableColumn& column) {
    const ColumnName name(column.name);
    if (!given.empty() && column.name == given) return 9;
    if (name.id_rank(own) > 0) return 2 + 2 * name.id_rank(own);
    if (name.plain() == "id") return 5;
    return name.identifies(own) ? 3 : numbers_the_rows(column) ? 0 : 1;
  };
  const auto best = std::ranges::max_element(columns, {}, likelihood);
  if (likelihood(*best) <= 1 && ColumnName(best->name).id_rank(other) > 0)
    refuse("its first column is {}, and none names the {}s", shown(best->name), side);
  return best - columns.begin();
}

}  // namespace

Catalogue Catalogue::of(std::vector<TableColumn> columns, std::string_view side, std::string_view id_column) {
  if (columns.size() < 2) refuse("a table of features needs a column of {} ids and at least one more", side);
  for (const TableColumn& column : columns) check_column(column, std::max<Offset>(columns[0].rows(), 0));
  const std::size_t place = find_ids(columns, side, id_column);
  const auto own = side == "user" ? ColumnName::Of::kUser : ColumnName::Of::kItem;
  const TableColumn& ids = columns[place];
  const bool given = !id_column.empty() && ids.name == id_column;
  Catalogue catalogue{.id_column = ids.name, .id_column_was_given = given};
  catalogue.ids.reserve(ids.rows());
  const std::string what = fmt::format("{} id", side);
  for (Offset row = 0; row < ids.rows(); ++row) catalogue.ids.emplace_back(id_in_row(ids, row, what));

  const auto index = std::ranges::find_if(columns, numbers_the_rows);
  // Ids that are taken only for being first stay a column too, since the data may tell otherwise.
  if (given || ColumnName(catalogue.id_column).may_name_ids(own))
    columns.erase(columns.begin() + static_cast<Offset>(place));
  else if (index != columns.end() && &*index != &ids)
    catalogue.row_labels = std::move(index->words);
  std::erase_if(columns, numbers_the_rows);
  parallel_for(columns.size(), 1, [&](std::size_t i) { columns[i] = tidied(std::move(columns[i]), own); });
  catalogue.columns = std::move(columns);
  return catalogue;
}

}  // namespace halfstep
