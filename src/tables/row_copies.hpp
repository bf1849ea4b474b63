#pragma once

#include <string>
#include <vector>

#include "tables/kept_rows.hpp"
#include "tables/table_writer.hpp"

namespace halfstep {

/// Writes parts of some data with all the columns that its files had.
class RowCopies {
 public:
  /// Of what read_and_keep() gave. `kept` must outlive it.
  RowCopies(const KeptRows& kept, const Interactions& data);

  /// If the times have more digits than a double, replaces them by small numbers in their exact order.
  void order_exactly(Interactions& data) const;
  /// `part` has some of the data's entries, in their order and with their sources.
  void write(Interactions part, const File& file) const;

 private:
  const KeptRows& kept_;
  /// Of the data's entries, if doubles do not hold them, and then the entries' sources.
  std::shared_ptr<arrow::Int64Array> exact_times_;
  Array<Offset> sources_;
  std::vector<KeptColumn> columns_;
  /// Of the exact times, if there are any, and of those columns.
  std::vector<std::string> names_;
};

}  // namespace halfstep
