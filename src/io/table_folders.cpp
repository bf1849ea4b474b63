#include "io/table_folders.hpp"

#include <algorithm>
#include <charconv>
#include <system_error>

#include "base/fail.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

/// Absolute, and without a last slash.
fs::path in_full(const fs::path& path) {
  const fs::path full = fs::absolute(path).lexically_normal();
  return full.has_filename() ? full : full.parent_path();
}

/// Hive writes awkward bytes as in a URL: 10%3A30 is 10:30.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* const digits = text.data() + i + 1;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += escaped ? static_cast<char>(byte) : text[i];
    if (escaped) i += 2;
  }
  return plain;
}

bool is_key(const std::string& name) { return name.find('=') != std::string::npos && name[0] != '='; }

bool has_iceberg_metadata(const fs::path& folder) {
  std::error_code absent;
  return std::ranges::any_of(fs::directory_iterator(folder / "metadata", absent), [](const fs::path& entry) {
    return entry.filename().string().find(".metadata.json") != std::string::npos;
  });
}

}  // namespace

fs::path common_root(std::span<const fs::path> paths) {
  fs::path root = in_full(paths.front());
  for (const fs::path& path : paths) {
    const fs::path full = in_full(path);
    while (std::ranges::mismatch(root, full).in1 != root.end()) root = root.parent_path();
  }
  return root;
}

std::vector<FolderKey> folder_keys(const fs::path& root, const fs::path& file) {
  std::vector<FolderKey> keys;
  for (const fs::path& folder : in_full(file).lexically_relative(root).parent_path()) {
    const std::string& name = folder.native();
    if (!is_key(name)) continue;
    const std::size_t equals = name.find('=');
    const std::string value = name.substr(equals + 1);
    keys.push_back(
        {unescaped(name.substr(0, equals)), value == "__HIVE_DEFAULT_PARTITION__" ? "" : unescaped(value)});
  }
  return keys;
}

void refuse_versioned_table(const fs::path& folder) {
  const auto refuse_as = [&](const char* kind, const char* format) {
    refuse(
        "{} holds {} table, whose files include deleted and overwritten rows. Export its present rows to "
        "Parquet, as with Spark's spark.read.format(\"{}\").load(TABLE).write.parquet(FOLDER)",
        folder.string(), kind, format);
  };
  fs::path table = in_full(folder);
  while (is_key(table.filename())) table = table.parent_path();
  std::error_code absent;
  if (fs::is_directory(table / "_delta_log", absent)) refuse_as("a Delta", "delta");
  if (fs::is_directory(table / ".hoodie", absent)) refuse_as("a Hudi", "hudi");
  if (has_iceberg_metadata(table) ||
      (table.filename() == "data" && has_iceberg_metadata(table.parent_path())))
    refuse_as("an Iceberg", "iceberg");
}

}  // namespace halfstep
