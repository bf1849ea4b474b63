#pragma once

#include <filesystem>
#include <vector>

namespace halfstep {

/// Where a path leads: absolute, without links or a trailing slash. The end need not exist. A link of
/// /proc/self/fd is an end too, since it stands for a descriptor. Throws InputError.
std::filesystem::path place_of(const std::filesystem::path& output);
/// Where the old folder is while a new one is renamed into its place.
std::filesystem::path aside_of(const std::filesystem::path& place);
/// Takes a file's or a folder's name away before deleting it, so that a kill leaves no half of it there.
void discard(const std::filesystem::path& place);
/// What cannot be deleted stays, as a folder on NFS does while one of its files is open.
void remove_quietly(const std::filesystem::path& path);
/// Removes what dead jobs left beside the outputs in a folder, even those that no job will claim again.
void clear_up_within(const std::filesystem::path& folder);

enum class Parents : std::uint8_t { kMustExist, kMake };

/// The sole right to write one output, by flock() on a file beside it, which the system frees when a job
/// dies. So whatever an earlier holder left there is a dead job's, and is set right or removed. On a file
/// system without locks a claim keeps no one out, and removes only its own names.
/// As with a recursive mutex, a thread may claim what it holds already.
class Claim {
 public:
  /// Throws InputError if another job has it, or nothing can be written there.
  explicit Claim(const std::filesystem::path& output, Parents parents = Parents::kMake);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  /// Also removes the parents that it made, if they are empty.
  ~Claim();

  [[nodiscard]] const std::filesystem::path& place() const { return place_; }
  /// A hidden name beside the place, never used before. What has it when the claim ends is removed.
  std::filesystem::path new_name();
  /// Except this.
  void spare(const std::filesystem::path& name);

 private:
  /// False if the file system has no locks.
  bool lock(Parents parents);
  void make_parents();
  void clear_up_after_dead_jobs() const;
  void release() noexcept;

  std::filesystem::path place_;
  /// Of the lock's file, or -1 in a claim within another.
  int descriptor_ = -1;
  std::vector<std::filesystem::path> names_;
  /// The innermost first.
  std::vector<std::filesystem::path> made_parents_;
};

}  // namespace halfstep
