#pragma once

// JSON lines: an object a line, whose fields are the columns. Arrow parses them, and numbers stay as they are
// written, so that the cells are those of the same table as CSV.

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tables/dialect.hpp"
#include "tables/kept_rows.hpp"

namespace halfstep {

/// Whether the text starts with an object, or with a list of them.
bool is_json(std::string_view text);

/// The columns are the fields of the first lines. Throws InputError for any other JSON than lines.
Dialect json_dialect(std::string_view head, std::size_t start, bool whole, const std::vector<FolderKey>& keys,
                     const ReadOptions& options);

/// columns_to_keep() of lines that JsonRows accepts, and the fields that the file's first lines lack. All are
/// text, and a nested one is its JSON. Throws InputError.
std::vector<KeptColumn> kept_fields(std::string_view lines, ChosenColumns columns,
                                    const ReadOptions& options);

/// Some fields of some lines.
class JsonRows {
 public:
  /// Throws InputError unless each line is blank or an object, in which those fields are numbers, strings,
  /// null or absent.
  JsonRows(std::string_view lines, std::span<const std::string> names, std::span<const int> wanted);

  [[nodiscard]] Offset size() const;
  /// Of a wanted field. A null is empty.
  [[nodiscard]] std::vector<std::string_view> cells(const std::string& name) const;

 private:
  std::shared_ptr<arrow::StructArray> rows_;
};

}  // namespace halfstep
