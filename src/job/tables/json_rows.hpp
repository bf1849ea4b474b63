#pragma once

#include "halfstep/query_jobs.hpp"
#include "io/file.hpp"

namespace halfstep {

/// Writes {"rows": [...]} as the rows come, one a line. A byte of a text that is not UTF-8 becomes U+FFFD.
class JsonRows {
 public:
  using Row = std::vector<RowTable::Cell>;

  /// The file must outlive it.
  JsonRows(File& file, const std::vector<std::string>& columns);

  /// Calls row_at(0), ..., row_at(count - 1), on several threads.
  void write(Offset count, const std::function<Row(Offset)>& row_at);
  void finish();

 private:
  File& file_;
  /// What goes before each column's cell.
  std::vector<std::string> keys_;
  bool begun_ = false;
};

}  // namespace halfstep
