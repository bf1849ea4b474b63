#include "io/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>

#include "base/fail.hpp"
#include "io/link_switch.hpp"

namespace halfstep {
namespace fs = std::filesystem;
namespace {

/// The owner, group, access list and mode, as far as this user may set them and the file system has them.
void copy_permissions(const fs::path& from, const fs::path& to) {
  const auto check = [](int result) {
    if (result < 0 && errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS && errno != EINVAL)
      throw std::system_error(errno, std::generic_category());
  };
  if (!fs::exists(from)) return;
  struct stat old{};
  check(stat(from.c_str(), &old));
  if (chown(to.c_str(), old.st_uid, old.st_gid) != 0) check(chown(to.c_str(), -1, old.st_gid));
  constexpr const char* kAccessList = "system.posix_acl_access";
  std::string list(1 << 16, '\0');
  if (const ssize_t size = getxattr(from.c_str(), kAccessList, list.data(), list.size()); size > 0)
    check(setxattr(to.c_str(), kAccessList, list.data(), size, 0));
  // The job must still be able to fill a folder.
  check(chmod(to.c_str(), (old.st_mode & ALLPERMS) | (S_ISDIR(old.st_mode) ? S_IRWXU : 0)));
}

void sync_folder(const fs::path& folder) {
  // One that may be written but not listed cannot be opened.
  if (access(folder.c_str(), R_OK) == 0) File::open(folder).sync();
}

bool is_mount_point(const fs::path& path) {
  struct statx status{};
  return statx(AT_FDCWD, path.c_str(), 0, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

/// A descriptor for an output that is written straight, -1 if that failed, or none for any other output.
std::optional<int> open_straight(const fs::path& path) {
  if (path.empty()) return dup(STDOUT_FILENO);
  const fs::path place = place_of(path);
  // Opening it anew would start at the beginning of a file that the shell appends to.
  if (fs::is_symlink(place) && !is_switched(place)) return dup(std::stoi(place.filename()));
  if (fs::is_other(place)) return open(place.c_str(), O_WRONLY | O_CLOEXEC);
  return std::nullopt;
}

}  // namespace

OutputFile::OutputFile(const fs::path& path, Parents parents) try {
  if (fs::is_directory(path)) refuse("cannot write {}: it is a folder", path.string());
  std::optional<int> descriptor = open_straight(path);
  if (!descriptor) {
    staged_ = claim_.emplace(path, parents).new_name();
    descriptor = open(staged_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (*descriptor < 0) throw std::system_error(errno, std::generic_category());
  file_.emplace(path.empty() ? "the output" : path, *descriptor);
  if (claim_) copy_permissions(claim_->place(), staged_);
} catch (const std::system_error& error) {
  refuse("cannot write {}: {}", path.string(), error.code().message());
}

void OutputFile::commit_together(std::initializer_list<OutputFile*> outputs) {
  std::vector<Replacement> files;
  fs::path for_switch;
  std::string names;
  for (OutputFile* output : outputs) {
    if (!output->claim_) continue;
    Claim& claim = *output->claim_;
    output->file().sync();
    files.push_back({claim.place(), output->staged_, claim.new_name(), claim.new_name()});
    if (for_switch.empty()) for_switch = claim.new_name();
    names += (names.empty() ? "" : " and ") + output->file().path().string();
  }
  try {
    if (files.size() < 2 || !switch_files(files, for_switch)) {
      // A kill may now leave a file missing, but never an old one beside a new one.
      for (std::size_t i = 1; i < files.size(); ++i) fs::remove(files[i].place);
      for (const Replacement& file : files) fs::rename(file.staged, file.place);
    }
  } catch (const std::system_error& error) {
    fail("cannot write {}: {}", names, error.code().message());
  }
  for (const Replacement& file : files) sync_folder(file.place.parent_path());
}

void replace_file(const fs::path& path, std::string_view text) {
  OutputFile output(path);
  output.file().write(text);
  output.commit();
}

StagedFolder::StagedFolder(const fs::path& destination, const fs::path& like) try
    : claim_(destination), staged_(claim_.new_name()), like_(like.empty() ? place() : like) {
  if (is_mount_point(place()))
    refuse("{} is a mount point, which cannot be replaced; name a folder in it", destination.string());
  const fs::path trial = claim_.new_name();
  fs::create_directory(trial);
  std::error_code error;
  fs::rename(trial, staged_, error);
  if (error) {
    refuse(
        "cannot write {}: a folder cannot be renamed there ({}); write to another file system, and copy it",
        destination.string(), error.message());
  }
  if (fs::is_directory(like_)) copy_permissions(like_, staged_);
} catch (const std::system_error& error) {
  refuse("cannot write {}: {}", destination.string(), error.code().message());
}

void StagedFolder::commit(const std::function<void()>& before) {
  const auto give_up = [&](const std::string& reason) {
    fail("cannot put the new {} in place: {}. {}", place().string(), reason, set_apart());
  };
  try {
    before();
    for (const fs::directory_entry& entry : fs::directory_iterator(staged_))
      copy_permissions(like_ / entry.path().filename(), entry);
    sync_folder(staged_);
    put_in_place();
  } catch (const std::system_error& error) {
    give_up(error.code().message());
  } catch (const Error& error) {
    give_up(error.what());
  }
  sync_folder(place().parent_path());
}

void StagedFolder::put_in_place() {
  if (!fs::exists(place())) return fs::rename(staged_, place());
  if (renameat2(AT_FDCWD, staged_.c_str(), AT_FDCWD, place().c_str(), RENAME_EXCHANGE) == 0) return;
  // NFS and Lustre cannot swap. Between these two renames readers find the old folder aside, and after a kill
  // the next claim puts it back.
  const fs::path old = aside_of(place());
  if (fs::exists(old)) discard(old);
  fs::rename(place(), old);
  std::error_code error;
  std::error_code ignored;
  fs::rename(staged_, place(), error);
  fs::rename(old, error ? place() : staged_, ignored);
  if (error) throw std::system_error(error);
}

/// Gives it a name that no claim removes, and says where it is.
std::string StagedFolder::set_apart() {
  const std::string hidden = staged_.filename();
  const std::string apart =
      fmt::format("{}.new{}", place().string(), hidden.substr(hidden.rfind(".partial") + 8));
  std::error_code error;
  fs::rename(staged_, apart, error);
  if (!error) return fmt::format("It is left at {}", apart);
  claim_.spare(staged_);
  return fmt::format("It is left at {}, which the next job would remove", staged_.string());
}

fs::path readable_place(const fs::path& folder) {
  std::error_code unknown;
  if (folder.empty() || fs::exists(folder, unknown)) return folder;
  const fs::path old = aside_of(place_of(folder));
  return fs::exists(old, unknown) ? old : folder;
}

std::string edition_of(const fs::path& folder) {
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0) return {};
  // The time tells apart two folders that got the same inode, one after the other.
  return fmt::format("{} {} {}", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace halfstep
