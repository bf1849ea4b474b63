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
  [[nodiscard]] KeptCells cells_of(const KeptColumn& column, std::span<const Offset> rows) const;

  const KeptRows& kept_;
  /// Whether the times are written as whole numbers from their cells.
  bool has_long_times_ = false;
  /// In the order of writing, with the times first if they are among them.
  std::vector<KeptColumn> columns_;
  std::vector<std::string> names_;
};

}  // namespace halfstep
