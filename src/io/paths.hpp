#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace halfstep {

inline std::vector<std::filesystem::path> to_paths(const std::vector<std::string>& names) {
  return {names.begin(), names.end()};
}

/// Absolute, with every link followed that leads somewhere. Its folders may come and go meanwhile, as they do
/// when another rank or job claims an output in them. Throws filesystem_error if it cannot be reached.
std::filesystem::path without_links(const std::filesystem::path& path);
/// The folder's name without a trailing slash, and then `suffix`.
std::string beside_folder(const std::string& folder, const std::string& suffix);
/// Whether `path` is `folder` or below it.
bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder);
bool same_place(const std::filesystem::path& first, const std::filesystem::path& second);
/// Throws InputError if the output lies in an input that is a folder, where it would be read as data.
void check_outside(const std::string& output, const std::vector<std::string>& inputs);
/// Throws InputError if the output is one of the inputs, or a file of one that is a folder.
void check_apart(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace halfstep
