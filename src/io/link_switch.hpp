#pragma once

// Replaces several files at one stroke, which rename() alone cannot. For a moment each is a link through one
// more link, in a folder that is called the switch:
//
//   train.csv -> SWITCH/turn/0          turn -> old    old/0 -> a second name of the old train.csv
//   test.csv  -> SWITCH/turn/1    then  turn -> new    new/0 -> the new train.csv
//
// One rename turns it, and the files then take the links' places. A kill at any step leaves all old or all
// new, for any reader. Failures throw std::filesystem::filesystem_error.

#include <filesystem>
#include <span>

namespace halfstep {

/// Names in one folder, as place_of() gives them. The last two are unused.
struct Replacement {
  std::filesystem::path place;
  std::filesystem::path staged;
  std::filesystem::path for_old;
  std::filesystem::path for_link;
};

/// `folder` is an unused name for the switch. False, with no place changed, on a file system without links.
bool switch_files(std::span<const Replacement> files, const std::filesystem::path& folder);

bool is_switched(const std::filesystem::path& place);
/// If it is switched, puts there the file that it leads to.
void settle(const std::filesystem::path& place);
/// If the path is a switch, settles all its places.
void settle_switch(const std::filesystem::path& path);

}  // namespace halfstep
