#include "io/paths.hpp"

#include "base/fail.hpp"

namespace halfstep {
namespace fs = std::filesystem;

namespace {

/// Empty if it cannot be reached.
fs::path resolved(const fs::path& path) {
  std::error_code unreachable;
  return path.empty() ? path : fs::weakly_canonical(fs::absolute(path), unreachable);
}

}  // namespace

std::string beside_folder(const std::string& folder, const std::string& suffix) {
  const fs::path path = fs::path(folder).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).string() + suffix;
}

bool lies_within(const fs::path& path, const fs::path& folder) {
  const fs::path way = resolved(path).lexically_relative(resolved(folder));
  return !way.empty() && *way.begin() != "..";
}

bool same_place(const fs::path& first, const fs::path& second) {
  return !resolved(first).empty() && resolved(first) == resolved(second);
}

void check_outside(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (fs::is_directory(input) && lies_within(output, input))
      refuse("the output {} must lie outside the input folder {}", output, input);
  }
}

void check_apart(const std::string& output, const std::vector<std::string>& inputs) {
  for (const fs::path input : inputs) {
    if (input.empty()) continue;
    const bool within = fs::exists(output) && same_place(input / fs::path(output).filename(), output);
    if (same_place(input, output) || within)
      refuse("{} is an input, and would be lost by writing to it", output);
  }
}

}  // namespace halfstep
