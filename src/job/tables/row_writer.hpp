#pragma once

#include "halfstep/query_jobs.hpp"
#include "tables/table_writer.hpp"

namespace halfstep {

/// Sends a table of results where a RowOutput says, a batch at a time. For rank 0 alone.
class RowWriter {
 public:
  /// Throws InputError if the output cannot be written, or is one of `inputs`.
  RowWriter(const RowOutput& output, std::vector<std::string> columns,
            const std::vector<std::string>& inputs);

  void write(std::span<const ColumnCells> columns);
  RowTable finish();

 private:
  std::optional<OutputFile> output_;
  std::optional<TableWriter> writer_;
  RowTable table_;
};

}  // namespace halfstep
