#pragma once

// What folders say of the table that lies in them.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace halfstep {

/// A folder such as date=2024-01-31, which stands for a column of the files below it. Both parts are
/// unescaped, and a null is empty.
struct FolderKey {
  std::string name;
  std::string value;
};

/// The deepest path that is, or holds, each of these.
std::filesystem::path common_root(std::span<const std::filesystem::path> paths);
/// Of the folders between the root and the file.
std::vector<FolderKey> folder_keys(const std::filesystem::path& root, const std::filesystem::path& file);

/// Throws InputError if the folder is a Delta, Iceberg or Hudi table, or a partition of one. Those keep the
/// files of deleted and overwritten rows, and only their logs tell which.
void refuse_versioned_table(const std::filesystem::path& folder);

}  // namespace halfstep
