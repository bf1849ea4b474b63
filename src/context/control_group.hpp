#pragma once

#include <cstdint>
#include <filesystem>

namespace halfstep {

/// The lowest limit on memory among a process's control groups, as Slurm and Docker set one.
struct GroupLimit {
  std::size_t bytes = SIZE_MAX;
  /// The inode of the group that has it. Processes of one host share the limit if this is the same.
  std::uint64_t group = 0;
};

/// Of either version of the interface. `root` is for tests.
GroupLimit find_group_limit(const std::filesystem::path& root = "/");

}  // namespace halfstep
