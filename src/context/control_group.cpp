#include "context/control_group.hpp"

#include <sys/stat.h>

#include <fstream>
#include <string>

namespace halfstep {
namespace fs = std::filesystem;
namespace {

/// A group is bound by its ancestors' limits too. In a container, only the mount's root may exist.
void lower_to_limits(const fs::path& mount, fs::path group, const char* file, GroupLimit& limit) {
  for (;; group = group.parent_path()) {
    const fs::path folder = mount / group.relative_path();
    std::size_t bytes = 0;
    struct stat status{};
    // Without a limit, the file says "max".
    if (std::ifstream(folder / file) >> bytes && bytes < limit.bytes && stat(folder.c_str(), &status) == 0)
      limit = {bytes, status.st_ino};
    if (!group.has_relative_path()) return;
  }
}

}  // namespace

GroupLimit find_group_limit(const fs::path& root) {
  GroupLimit limit;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(lines, number, ':') &&
                                               std::getline(lines, controllers, ':') &&
                                               std::getline(lines, group);) {
    if (controllers.empty()) lower_to_limits(root / "sys/fs/cgroup", group, "memory.max", limit);
    if (controllers == "memory")
      lower_to_limits(root / "sys/fs/cgroup/memory", group, "memory.limit_in_bytes", limit);
  }
  return limit;
}

}  // namespace halfstep
