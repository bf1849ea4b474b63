#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "halfstep/array.hpp"
#include "io/file.hpp"

namespace halfstep {

/// A file in memory, whose blocks are read and checked when they are first asked for. It outlasts the file's
/// name, so a folder may be replaced or removed meanwhile. Several threads may use it at once.
class MappedFile {
 public:
  /// `blocks` cover the file, and all but the last are equally long. Throws Damaged if its size is another.
  MappedFile(const File& file, std::vector<Checksum> blocks);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Only those that check() has passed can be trusted.
  [[nodiscard]] std::span<const std::byte> bytes() const { return {start_.get(), size_}; }
  /// Throws Damaged unless bytes [begin, end) lie in the file and are what was saved.
  void check(Offset begin, Offset end) const;

 private:
  std::filesystem::path path_;
  std::size_t size_;
  std::shared_ptr<const std::byte> start_;
  std::vector<Checksum> blocks_;
  mutable std::vector<std::atomic<bool>> sound_;
};

}  // namespace halfstep
