#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace halfstep::cli {

inline std::vector<std::filesystem::path> to_paths(const std::vector<std::string>& names) {
  return {names.begin(), names.end()};
}

bool same_place(const std::filesystem::path& first, const std::filesystem::path& second);
/// Throws InputError if the output is one of the inputs, or a file of one that is a folder.
void check_apart(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace halfstep::cli
