#include "model/staged_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/fail.hpp"
#include "model/manifest.hpp"
#include "model/results.hpp"

namespace halfstep {
namespace fs = std::filesystem;
namespace {

/// With links followed and no trailing slash, so that "beside" is on the same file system.
fs::path resolve(const fs::path& folder) {
  if (folder.empty()) refuse("the output's name is empty");
  std::error_code error;
  const fs::path path = fs::weakly_canonical(fs::absolute(folder), error);
  if (error) refuse("cannot write {}: {}", folder.string(), error.message());
  return path.has_filename() ? path : path.parent_path();
}

std::string staging_prefix(const fs::path& destination) {
  return '.' + destination.filename().string() + ".partial-";
}

/// The name of a file in the folder that its manifest does not speak of, or nothing.
std::string foreign_file(const fs::path& folder, const std::string& manifest) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::string name = entry.path().filename();
    // A kill may have left one that replace_file() was writing.
    const auto is_named = [&](std::string_view own) {
      return name == own || name.starts_with(fmt::format(".{}.partial-", own));
    };
    const bool ours =
        std::ranges::any_of(std::array{kManifestName, kReportName, kJobName, kStampName}, is_named);
    if (!ours && manifest.find('"' + name + '"') == std::string::npos) return name;
  }
  return {};
}

/// Removes what killed runs had staged for this place.
void remove_leftovers(const fs::path& destination) {
  const std::string prefix = staging_prefix(destination);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(destination.parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix) && name.find_first_not_of("0123456789", prefix.size()) == std::string::npos)
      fs::remove_all(entry, ignored);
  }
}

}  // namespace

StagedFolder::StagedFolder(const fs::path& destination, IfExists if_exists, Holds holds)
    : destination_(resolve(destination)), if_exists_(if_exists), holds_(holds) {
  static_cast<void>(check_place());
  // Missing parents are made on commit, so that a run which fails leaves nothing.
  fs::path parent = destination_.parent_path();
  while (!fs::exists(parent)) parent = parent.parent_path();
  staging_ = parent / (staging_prefix(destination_) + std::to_string(getpid()));
  std::error_code error;
  fs::remove_all(staging_, error);
  fs::create_directory(staging_, error);
  if (error) refuse("cannot write {}: {}", destination.string(), error.message());
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
}

bool StagedFolder::check_place() const {
  const std::string name = destination_.string();
  if (!fs::exists(destination_) || (fs::is_directory(destination_) && fs::is_empty(destination_)))
    return false;
  const fs::path manifest_path = destination_ / kManifestName;
  const std::string manifest =
      fs::is_regular_file(manifest_path) ? File::open(manifest_path).read_text() : "";
  if (holds_ == Holds::kResults && fs::is_directory(destination_) && manifest.empty()) {
    if (const std::string other = foreign_file(destination_, R"("W.npy" "H.npy" "Q.npy" "history.jsonl")");
        !other.empty())
      refuse("{} holds {}, which is no result, so it will not be replaced", name, other);
    if (if_exists_ == IfExists::kRefuse) refuse("{} already holds results; --overwrite replaces them", name);
    return true;
  }
  if (!is_manifest(manifest)) refuse("{} exists and is not a model, so it will not be replaced", name);
  if (if_exists_ == IfExists::kRefuse) refuse("{} already holds a model; --overwrite replaces it", name);
  if (const std::string other = foreign_file(destination_, manifest); !other.empty()) {
    refuse("{} also holds {}, which replacing the model would delete; move it first", name, other);
  }
  return true;
}

void StagedFolder::commit() {
  File::open(staging_).sync();
  fs::create_directories(destination_.parent_path());
  if (!check_place()) {
    fs::rename(staging_, destination_);
  } else if (renameat2(AT_FDCWD, staging_.c_str(), AT_FDCWD, destination_.c_str(), RENAME_EXCHANGE) != 0) {
    // NFS and Lustre cannot swap. There, a kill between these two
    // leaves both models whole, under other names.
    const fs::path old = staging_.string() + "-old";
    fs::rename(destination_, old);
    fs::rename(staging_, destination_);
    staging_ = old;
  }
  File::open(destination_.parent_path()).sync();
  remove_leftovers(destination_);
}

void check_model_destination(const fs::path& folder, IfExists if_exists) {
  const StagedFolder trial(folder, if_exists, Holds::kModel);
}

void check_results_destination(const fs::path& folder, IfExists if_exists) {
  const StagedFolder trial(folder, if_exists, Holds::kResults);
}

}  // namespace halfstep
