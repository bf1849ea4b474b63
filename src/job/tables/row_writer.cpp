#include "job/tables/row_writer.hpp"

#include "base/fail.hpp"
#include "io/paths.hpp"

namespace halfstep {
namespace {

RowTable::Cell cell_of(std::string_view id) { return std::string(id); }
RowTable::Cell cell_of(Index number) { return number; }
RowTable::Cell cell_of(double number) { return number; }
/// Only ids are this wide.
RowTable::Cell cell_of(std::int64_t id) { return std::to_string(id); }
RowTable::Cell cell_of(std::span<const float> /*list*/) { fail("a list cannot be returned as a cell"); }

}  // namespace

RowWriter::RowWriter(const RowOutput& output, std::vector<std::string> columns,
                     const std::vector<std::string>& inputs)
    : table_{std::move(columns)} {
  if (output.returned && !output.path.empty())
    refuse("rows that are returned cannot also be written to a file");
  check_apart(output.path, inputs);
  if (!output.returned)
    writer_.emplace(output_.emplace(output.path).file(), table_.columns, WriteOptions{output.spreadsheet});
}

void RowWriter::write(std::span<const ColumnCells> columns) {
  if (writer_) return writer_->write(columns);
  const std::size_t first = table_.rows.size();
  const auto append = [&]<class Cells>(const Cells& cells) {
    if constexpr (std::same_as<Cells, KeptCells>) {
      fail("an input's own cells can only be written to a file");
    } else {
      table_.rows.resize(first + cells.size());
      for (std::size_t row = 0; row < cells.size(); ++row)
        table_.rows[first + row].push_back(cell_of(cells[row]));
    }
  };
  for (const ColumnCells& column : columns) std::visit(append, column);
}

RowTable RowWriter::finish() {
  if (writer_) writer_->finish();
  if (output_) output_->commit();
  return std::move(table_);
}

}  // namespace halfstep
