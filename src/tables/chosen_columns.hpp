#pragma once

// What a sample of a table says of how to read it, whatever the file's form.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/columns.hpp"
#include "io/table_folders.hpp"

namespace halfstep {

/// The file's own columns come first, and then one for each key of its folders.
struct ChosenColumns : Columns {
  /// Of all of them. Those of a file without a header are empty.
  std::vector<std::string> names;
  /// What the folders' columns hold in every row.
  std::vector<std::string> constants;
  std::optional<DateOrder> date_order;

  [[nodiscard]] int own() const { return static_cast<int>(names.size() - constants.size()); }
  /// Those of the file's own that the options need, in ascending order.
  [[nodiscard]] std::vector<int> needed(const ReadOptions& options) const;
};

/// A key is left out if the file has a column of its name. Throws InputError if there is doubt.
ChosenColumns choose_by_sample(std::vector<std::string> names, const Sample& sample,
                               std::span<const FolderKey> keys, const ReadOptions& options);

/// For a file that is not delimited text. Throws InputError if the options ask for another layout than rows.
void check_layout_is_rows(const ReadOptions& options);

}  // namespace halfstep
