#pragma once

// The columns that reading would leave behind, kept for a command that writes its input's rows again.

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <filesystem>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "halfstep/tables.hpp"

namespace halfstep {

/// Of type large_utf8, with the bytes that they have.
arrow::Result<std::shared_ptr<arrow::Array>> as_texts(const arrow::Array& cells);

struct KeptColumn {
  std::string name;
  std::shared_ptr<arrow::Array> cells;
  bool is_time = false;
};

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
