#pragma once

#include "halfstep/query_jobs.hpp"
#include "job/tables/json_rows.hpp"
#include "tables/table_writer.hpp"

namespace halfstep {

/// Sends a table of results where a RowOutput says, a batch at a time. For rank 0 alone.
class RowWriter {
 public:
  /// Throws InputError if the output cannot be written, or is one of `inputs`.
  RowWriter(const RowOutput& output, std::vector<std::string> columns,
            const std::vector<std::string>& inputs);

  /// There is at least one batch, which may be empty.
  void write(std::span<const ColumnCells> columns);
  RowTable finish();

 private:
  std::optional<OutputFile> output_;
  std::optional<TableWriter> writer_;
  std::optional<JsonRows> json_;
  WriteOptions options_;
  RowTable table_;
};

}  // namespace halfstep
