// Puts the files of a table of features together.

#include "base/fail.hpp"
#include "tables/block_stream.hpp"
#include "tables/whole_table.hpp"

namespace halfstep {
namespace {

std::vector<TableColumn> columns_of(const InputFile& input, const ReadWatch& watch) {
  const Format format = format_of(input);
  const std::string text = format == Format::kText ? BlockStream(input, watch).whole_text() : "";
  try {
    if (format == Format::kNpz) refuse("it is a matrix, and features need a table with a column of ids");
    return format == Format::kText ? columns_of_text(text) : columns_of_typed(input, format);
  } catch (const InputError& error) {
    refuse("{}: {}", input.path.string(), error.what());
  }
}

/// Columns go by their names. One that a file lacks is missing in its rows.
void append(std::vector<TableColumn> part, std::span<const FolderKey> keys, std::vector<TableColumn>& all) {
  const Offset before = all.empty() ? 0 : all[0].rows();
  const Offset rows = part.empty() ? 0 : part[0].rows();
  for (const FolderKey& key : keys) {
    if (std::ranges::count(part, key.name, &TableColumn::name) > 0) continue;
    for (TableColumn& column = part.emplace_back(TableColumn{key.name}); column.rows() < rows;
         column.end_row())
      column.words.push_back(key.value);
  }
  if (all.empty()) return all.swap(part);
  for (TableColumn& column : part) {
    TableColumn& whole = column_named(all, column.name, before);
    const Offset start = whole.offsets.back();
    for (Offset row = 1; row <= rows; ++row) whole.offsets.push_back(start + column.offsets[row]);
    std::ranges::move(column.words, std::back_inserter(whole.words));
    whole.numbers.insert(whole.numbers.end(), column.numbers.begin(), column.numbers.end());
  }
  for (TableColumn& column : all) {
    while (column.rows() < before + rows) column.end_row();
  }
}

}  // namespace

TableColumn& column_named(std::vector<TableColumn>& columns, const std::string& name, Offset rows) {
  const auto found = std::ranges::find(columns, name, &TableColumn::name);
  return found != columns.end() ? *found
                                : columns.emplace_back(TableColumn{name, Array<Offset>(rows + 1, 0)});
}

Catalogue read_catalogue(const std::filesystem::path& path, std::string_view side,
                         std::string_view id_column) {
  const std::shared_ptr<Communicator> alone = single_rank();
  const InputFiles inputs(*alone, {&path, 1});
  const ReadOptions quiet;
  const ReadWatch watch(*alone, quiet, 0);
  std::vector<TableColumn> columns;
  std::uint64_t bytes = 0;
  inputs.read_unchanged([&] {
    for (const InputFile& input : inputs.files()) {
      append(columns_of(input, watch), input.keys, columns);
      bytes += input.bytes;
    }
  });
  try {
    Catalogue catalogue = Catalogue::of(std::move(columns), side, id_column);
    catalogue.path = path;
    catalogue.bytes = bytes;
    return catalogue;
  } catch (const InputError& error) {
    refuse("{}: {}", path.string(), error.what());
  }
}

}  // namespace halfstep
