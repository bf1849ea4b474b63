#include "job/tables/row_writer.hpp"

#include "base/fail.hpp"
#include "base/profiled.hpp"
#include "io/paths.hpp"

namespace halfstep {
namespace {

RowTable::Cell cell_of(std::string_view id) { return std::string(id); }
RowTable::Cell cell_of(Index number) { return number; }
RowTable::Cell cell_of(double number) { return number; }
/// Only ids are this wide.
RowTable::Cell cell_of(std::int64_t id) { return std::to_string(id); }
RowTable::Cell cell_of(std::span<const float> /*list*/) { fail("a list cannot be returned as a cell"); }

JsonRows::Row row_of(std::span<const ColumnCells> columns, Offset row) {
  const auto cell = [&]<class Cells>(const Cells& cells) -> RowTable::Cell {
    if constexpr (std::same_as<Cells, KeptCells>) {
      fail("an input's own cells can only be written to a file");
    } else {
      return cell_of(cells[row]);
    }
  };
  JsonRows::Row cells;
  cells.reserve(columns.size());
  for (const ColumnCells& column : columns) cells.push_back(std::visit(cell, column));
  return cells;
}

}  // namespace

RowWriter::RowWriter(const RowOutput& output, std::vector<std::string> columns,
                     const std::vector<std::string>& inputs)
    : options_{output.spreadsheet, kRowGroup / 8, Floats::kDistinct}, table_{std::move(columns)} {
  if (output.returned && !output.path.empty())
    refuse("rows that are returned cannot also be written to a file");
  if (output.json && !output.path.empty()) refuse("--json prints on stdout, so it cannot go with --output");
  check_apart(output.path, inputs);
  if (output.returned) return;
  output_.emplace(output.path);
  if (output.json) json_.emplace(output_->file(), table_.columns);
}

void RowWriter::write(std::span<const ColumnCells> columns) {
  const Profiled profiled("write");
  // The header waits for the first rows, so that a job which fails before those prints nothing.
  if (output_ && !json_ && !writer_) writer_.emplace(output_->file(), table_.columns, options_);
  if (writer_) return writer_->write(columns);
  const Offset count = count_rows(columns[0]);
  if (json_) return json_->write(count, [&](Offset row) { return row_of(columns, row); });
  for (Offset row = 0; row < count; ++row) table_.rows.push_back(row_of(columns, row));
}

RowTable RowWriter::finish() {
  if (writer_) writer_->finish();
  if (json_) json_->finish();
  if (output_) output_->commit();
  return std::move(table_);
}

}  // namespace halfstep
