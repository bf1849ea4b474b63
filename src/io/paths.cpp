#include "io/paths.hpp"

#include "base/fail.hpp"

namespace halfstep {
namespace fs = std::filesystem;

namespace {

/// Empty if it cannot be reached.
fs::path resolved(const fs::path& path) try {
  return path.empty() ? path : without_links(path);
} catch (const fs::filesystem_error&) {
  return {};
}

}  // namespace

// weakly_canonical() first asks what exists and then resolves that, and fails if it has gone in between.
fs::path without_links(const fs::path& path) {
  fs::path place;
  for (const fs::path& name : fs::absolute(path)) {
    place = (place / name).lexically_normal();
    std::error_code error;
    if (fs::path found = fs::canonical(place, error); !error) {
      place = std::move(found);
    } else if (error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory) {
      throw fs::filesystem_error("cannot reach", path, error);
    }
  }
  return place;
}

std::string beside_folder(const std::string& folder, const std::string& suffix) {
  const fs::path path = fs::path(folder).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).string() + suffix;
}

bool lies_within(const fs::path& path, const fs::path& folder) {
  const fs::path place = resolved(path);
  const fs::path way = place.lexically_relative(resolved(folder));
  return !place.empty() && !way.empty() && *way.begin() != "..";
}

bool same_place(const fs::path& first, const fs::path& second) {
  const fs::path place = resolved(first);
  return !place.empty() && place == resolved(second);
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
