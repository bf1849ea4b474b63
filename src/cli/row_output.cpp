#include "cli/row_output.hpp"

#include "base/fail.hpp"

namespace halfstep::cli {

Options RowOutput::options() {
  return {{"--output", &path_, "A .csv, .csv.gz or .parquet file to write, in place of stdout"},
          {"--spreadsheet", turns_on(writing_.spreadsheet),
           "Put an apostrophe before ids that a spreadsheet would run as formulas"}};
}

void RowOutput::open(Session& session, std::vector<std::string> names,
                     const std::vector<std::string>& inputs) {
  if (session.json && !path_.empty()) refuse("--json prints on stdout, so it cannot go with --output");
  check_apart(path_, inputs);
  names_ = std::move(names);
  if (!session.json) writer_.emplace(path_, names_, writing_);
}

void RowOutput::write(std::span<const ColumnCells> columns) {
  if (writer_) return writer_->write(columns);
  const std::size_t first = rows_.size();
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const auto add = [&](const auto& cells) {
      for (std::size_t row = 0; row < cells.size(); ++row) rows_[first + row][names_[column]] = cells[row];
    };
    std::visit(add, columns[column]);
  }
}

void RowOutput::finish(Session& session) {
  writer_ ? writer_->finish() : print_json(session, {{"rows", rows_}});
}

}  // namespace halfstep::cli
