#pragma once

// The columns that reading would leave behind, kept for a command that writes its input's rows again.

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "halfstep/tables.hpp"
#include "tables/chosen_columns.hpp"

namespace halfstep {

struct KeptColumn {
  std::string name;
  std::shared_ptr<arrow::Array> cells;
  bool is_time = false;
};

std::shared_ptr<arrow::Array> column_of_texts(std::span<const std::string_view> cells);
/// Of ascending rows, where the first of the cells is in `first_row`.
arrow::Result<std::shared_ptr<arrow::Array>> rows_of(const std::shared_ptr<arrow::Array>& cells,
                                                     std::span<const Offset> rows, Offset first_row = 0);

/// The columns that entries do not hold as they were. `cells` gives any of the table's.
std::vector<KeptColumn> columns_to_keep(const ChosenColumns& columns, const ReadOptions& options,
                                        const std::function<std::shared_ptr<arrow::Array>(int)>& cells);

/// Columns are matched by name across files. One that a file lacks is null there, and one whose types differ
/// becomes text.
class KeptRows {
 public:
  /// For each batch that the builder is given, with its position. Several threads may add at once.
  void add(std::uint64_t position, Offset rows, std::vector<KeptColumn> columns);
  /// Once all are added, and before the rest.
  void close();

  /// Each is empty, and has the type that cells_of() gives.
  [[nodiscard]] const std::vector<KeptColumn>& columns() const { return columns_; }
  /// Of ascending rows, numbered as Interactions::sources has them.
  [[nodiscard]] std::shared_ptr<arrow::Array> cells_of(const KeptColumn& column,
                                                       std::span<const Offset> rows) const;
  /// The times of those rows, or none unless all are numbers or dates that leave no doubt.
  [[nodiscard]] Array<double> times_of(std::span<const Offset> rows, std::optional<DateOrder> order) const;

 private:
  struct Part {
    std::uint64_t position;
    Offset rows;
    std::vector<KeptColumn> columns;
    Offset first_row = 0;
  };

  std::mutex lock_;
  std::vector<Part> parts_;
  std::vector<KeptColumn> columns_;
};

/// read_interactions(), which also fills in the sources of the entries, and `kept`.
Interactions read_and_keep(std::span<const std::filesystem::path> paths, const ReadOptions& options,
                           KeptRows& kept);

}  // namespace halfstep
