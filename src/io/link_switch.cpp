#include "io/link_switch.hpp"

#include <string>

namespace halfstep {
namespace fs = std::filesystem;
namespace {

/// No link of a user's goes through this name.
constexpr const char* kTurn = "halfstep-turn";

/// Relative, since another host may have the files under another path.
void link_to(const fs::path& target, const fs::path& link) {
  fs::create_symlink(target.lexically_relative(link.parent_path()), link);
}

/// Changes no place.
void build(std::span<const Replacement> files, const fs::path& folder) {
  // create_directories() would take a parent that it fails to look at for one that is there.
  fs::create_directory(folder);
  for (const char* part : {"places", "old", "new"}) fs::create_directory(folder / part);
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto& [place, staged, for_old, for_link] = files[i];
    const std::string number = std::to_string(i);
    if (fs::exists(place)) fs::create_hard_link(place, for_old);
    link_to(place, folder / "places" / number);
    link_to(for_old, folder / "old" / number);
    link_to(staged, folder / "new" / number);
    link_to(folder / kTurn / number, for_link);
  }
  link_to(folder / "old", folder / kTurn);
  link_to(folder / "new", folder / "next");
}

}  // namespace

bool switch_files(std::span<const Replacement> files, const fs::path& folder) {
  try {
    build(files, folder);
  } catch (const fs::filesystem_error& error) {
    using enum std::errc;
    const std::error_code code = error.code();
    if (code == operation_not_permitted || code == not_supported || code == function_not_supported)
      return false;
    throw;
  }
  for (const Replacement& file : files) fs::rename(file.for_link, file.place);
  fs::rename(folder / "next", folder / kTurn);
  settle_switch(folder);
  return true;
}

bool is_switched(const fs::path& place) {
  return fs::is_symlink(place) && fs::read_symlink(place).parent_path().filename() == kTurn;
}

void settle(const fs::path& place) {
  if (!is_switched(place)) return;
  if (fs::exists(place)) return fs::rename(fs::canonical(place), place);
  fs::remove(place);
}

void settle_switch(const fs::path& path) {
  const fs::path places = path / "places";
  if (!fs::is_symlink(path / kTurn) || !fs::exists(places)) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(places))
    settle((places / fs::read_symlink(entry)).lexically_normal());
}

}  // namespace halfstep
