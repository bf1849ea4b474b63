#pragma once

// The files that a job reads, as they were before it began to. Rows must come from one state of them:
// the same on every rank, and the same from the first byte read to the last.

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "io/table_folders.hpp"

namespace halfstep {

struct InputFile {
  /// Throws InputError if it cannot be reached.
  explicit InputFile(std::filesystem::path place);

  /// Throws InputError if a regular file has since been written to, replaced or removed.
  void check_unchanged() const;

  std::filesystem::path path;
  /// Otherwise it is a pipe or a device, which has no size and can be read only once.
  bool regular = false;
  Offset bytes = 0;
  /// Its inode, and the times of its last changes.
  std::array<std::int64_t, 5> version{};
  /// Of its folders, below the one that all the given paths share.
  std::vector<FolderKey> keys;
};

/// Some files, and all that lie below some folders. Every rank makes every call.
class InputFiles {
 public:
  /// Throws InputError unless all ranks have as many paths, the same names within folders, and files of the
  /// same sizes and sampled contents. The paths themselves may differ.
  InputFiles(Communicator& ranks, std::span<const std::filesystem::path> paths);

  /// In the order of the paths, and within a folder in that of the names.
  [[nodiscard]] const std::vector<InputFile>& files() const { return files_; }

  /// Runs `read`, whose errors all ranks must share. Throws InputError if a file has changed by its end, or a
  /// folder has gained or lost one. That comes before an error of `read`, of which it is the likely cause.
  void read_unchanged(const std::function<void()>& read) const;

 private:
  /// A path, and its run of files_.
  struct Given {
    std::filesystem::path path;
    bool folder;
    std::size_t begin;
    std::size_t end;
  };

  void add(const std::filesystem::path& path);
  void agree() const;
  void check_unchanged() const;

  Communicator& ranks_;
  std::vector<Given> given_;
  std::vector<InputFile> files_;
};

}  // namespace halfstep
