#pragma once

// The one way to write an output: claimed, staged beside its place, synced, and committed as a whole, with
// the permissions of what it replaces. What is not committed is removed. Constructors throw InputError if the
// place cannot be written. Later failures throw Error.

#include <functional>
#include <optional>

#include "io/claim.hpp"
#include "io/file.hpp"

namespace halfstep {

/// A pipe, a device and a descriptor such as /dev/stdout are written straight. An empty path is stdout.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path, Parents parents = Parents::kMustExist);

  /// Its path() is the one that was given.
  [[nodiscard]] File& file() { return *file_; }
  void commit() { commit_together({this}); }
  /// Readers find all the old files or all the new ones, also after a kill.
  static void commit_together(std::initializer_list<OutputFile*> outputs);

 private:
  /// None if it is written straight.
  std::optional<Claim> claim_;
  std::filesystem::path staged_;
  std::optional<File> file_;
};

void replace_file(const std::filesystem::path& path, std::string_view text);

class StagedFolder {
 public:
  /// Also finds out whether a folder could be renamed to the place.
  /// With `like`, it takes that folder's permissions, and not those of the one that it replaces.
  explicit StagedFolder(const std::filesystem::path& destination, const std::filesystem::path& like = {});

  [[nodiscard]] const std::filesystem::path& place() const { return claim_.place(); }
  [[nodiscard]] const std::filesystem::path& path() const { return staged_; }

  /// Its files must have been synced. `before` may throw to keep the old folder.
  /// If the new one cannot be put in place, it is left where the error says.
  void commit(const std::function<void()>& before = [] {});

 private:
  void put_in_place();
  std::string set_apart();

  Claim claim_;
  std::filesystem::path staged_;
  std::filesystem::path like_;
};

/// Where to read a folder that may be in the middle of a commit, on a file system that cannot swap two.
std::filesystem::path readable_place(const std::filesystem::path& folder);
/// A text that changes when the folder is replaced.
std::string edition_of(const std::filesystem::path& folder);

}  // namespace halfstep
