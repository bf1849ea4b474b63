#pragma once

// The rows of a file that Arrow decodes into typed columns: Parquet, and Arrow's own.

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <vector>

#include "tables/chosen_columns.hpp"
#include "tables/sink.hpp"

namespace halfstep {

/// Few enough that a batch's columns stay in a core's cache, and malloc reuses their memory.
inline constexpr Offset kBatchRows = 1 << 14;

class ArrowRows {
 public:
  /// Gives the first cells of a column that is not nested, or null if the file has no rows.
  using FirstCells = std::function<std::shared_ptr<arrow::Array>(int column)>;

  /// Chooses the columns, and tells the sink, which must outlive it. `form` names the file's.
  ArrowRows(Sink& sink, const char* form, const arrow::FieldVector& fields, const FirstCells& first_cells);

  /// The file's columns that a batch must have, in ascending order.
  [[nodiscard]] const std::vector<int>& needed() const { return needed_; }
  /// The one of them that is best left coded by its dictionary, or -1.
  [[nodiscard]] int coded() const {
    return sink_.kept == nullptr && columns_.event < columns_.own() ? columns_.event : -1;
  }

  /// Adds a batch to the sink, which is told of each row that cannot be read. `first_row` is its place in the
  /// file, from 0. Several threads may add at once.
  void add(const arrow::RecordBatch& batch, Offset first_row) const;

 private:
  Sink& sink_;
  ChosenColumns columns_;
  std::vector<int> needed_;
};

}  // namespace halfstep
