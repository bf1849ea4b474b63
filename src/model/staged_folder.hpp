#pragma once

#include <filesystem>

#include "halfstep/model.hpp"

namespace halfstep {

/// A model replaces only a model. Results also replace earlier results.
enum class Holds : std::uint8_t { kModel, kResults };

/// A folder being written beside its place. Unless it is committed, it is removed.
class StagedFolder {
 public:
  /// Throws InputError if the place is taken or cannot be written.
  StagedFolder(const std::filesystem::path& destination, IfExists if_exists, Holds holds);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  ~StagedFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return staging_; }

  /// Moves the folder, whose files have been synced, to its place.
  void commit();

 private:
  /// Whether a model must be swapped out.
  [[nodiscard]] bool check_place() const;

  std::filesystem::path destination_;
  IfExists if_exists_;
  Holds holds_;
  std::filesystem::path staging_;
};

}  // namespace halfstep
