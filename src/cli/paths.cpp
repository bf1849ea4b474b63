#include "cli/paths.hpp"

#include "core/fail.hpp"

namespace halfstep::cli {
namespace fs = std::filesystem;

bool same_place(const fs::path& first, const fs::path& second) {
  std::error_code unreachable;
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path), unreachable);
  };
  return !first.empty() && !second.empty() && !resolved(first).empty() && resolved(first) == resolved(second);
}

void check_apart(const std::string& output, const std::vector<std::string>& inputs) {
  for (const fs::path input : inputs) {
    const bool within = fs::exists(output) && same_place(input / fs::path(output).filename(), output);
    if (same_place(input, output) || within)
      refuse("{} is an input, and would be lost by writing to it", output);
  }
}

}  // namespace halfstep::cli
