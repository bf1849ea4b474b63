#pragma once

#include "cli/json.hpp"
#include "tables/table_writer.hpp"

namespace halfstep::cli {

/// Where a command's table of results goes: CSV on stdout, a file, or the `rows` of --json. For rank 0 alone.
class RowOutput {
 public:
  /// --output and --spreadsheet.
  Options options();

  /// Throws InputError if the output cannot be written, or is one of `inputs`.
  void open(Session& session, std::vector<std::string> names, const std::vector<std::string>& inputs);
  void write(std::span<const ColumnCells> columns);
  void finish(Session& session);

 private:
  std::string path_;
  WriteOptions writing_;
  std::vector<std::string> names_;
  std::optional<TableWriter> writer_;
  Json rows_ = Json::array();
};

}  // namespace halfstep::cli
