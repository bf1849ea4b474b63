#include "io/claim.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <random>
#include <set>

#include "base/fail.hpp"
#include "io/link_switch.hpp"
#include "io/paths.hpp"

namespace halfstep {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kPartial = "partial-";

std::set<fs::path>& held_by_this_thread() {
  thread_local std::set<fs::path> places;
  return places;
}

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

fs::path hidden(const fs::path& place, std::string_view suffix) {
  return place.parent_path() / fmt::format(".{}.{}", place.filename().string(), suffix);
}

/// A process id alone would not do: every container has a process 1.
fs::path unused_name(const fs::path& place) {
  return hidden(place, fmt::format("{}{}-{}", kPartial, std::random_device()(), getpid()));
}

bool is_file_at(int descriptor, const fs::path& path) {
  struct stat opened{};
  struct stat named{};
  if (fstat(descriptor, &opened) != 0 && errno != ESTALE) throw_errno();
  if (stat(path.c_str(), &named) != 0 && errno != ENOENT) throw_errno();
  return opened.st_nlink > 0 && opened.st_ino == named.st_ino;
}

// The lock's file names its holder, for the message alone.
void sign(int descriptor) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string text = fmt::format(" (process {} on {})\n", getpid(), host.data());
  [[maybe_unused]] const ssize_t written = pwrite(descriptor, text.data(), text.size(), 0);
  fchmod(descriptor, 0666);  // the next holder may be another user
}

std::string signature(int descriptor) {
  std::array<char, 320> text{};
  const ssize_t size = pread(descriptor, text.data(), text.size(), 0);
  return {text.begin(), std::find(text.begin(), text.begin() + std::max<ssize_t>(size, 0), '\n')};
}

/// An output may still lead through it, if it is a switch.
void remove_leftover(const fs::path& path) {
  settle_switch(path);
  remove_quietly(path);
}

}  // namespace

fs::path place_of(const fs::path& output) try {
  if (output.empty()) refuse("the output's name is empty");
  constexpr int kMostLinks = 40;
  fs::path path = fs::absolute(output);
  for (int links = 0; links < kMostLinks; ++links) {
    if (!path.has_filename()) path = path.parent_path();
    if (path.filename() == "." || path.filename() == "..") {
      path = without_links(path);
      continue;
    }
    path = without_links(path.parent_path()) / path.filename();
    if (!fs::is_symlink(path) || is_switched(path)) return path;
    if (path.parent_path() == without_links("/proc/self/fd")) return path;
    path = path.parent_path() / fs::read_symlink(path);
  }
  throw std::system_error(ELOOP, std::generic_category());
} catch (const std::system_error& error) {
  refuse("cannot reach {}: {}", output.string(), error.code().message());
}

fs::path aside_of(const fs::path& place) { return hidden(place, "old"); }

void remove_quietly(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(fs::symlink_status(path, ignored)))
    fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, ignored);
  fs::remove_all(path, ignored);
}

void discard(const fs::path& place) try {
  const fs::path name = unused_name(place);
  fs::rename(place, name);
  remove_quietly(name);
} catch (const std::system_error& error) {
  fail("cannot remove {}: {}", place.string(), error.code().message());
}

void clear_up_within(const fs::path& folder) {
  std::set<std::string> outputs;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    const std::size_t end = name.rfind(fmt::format(".{}", kPartial));
    if (name.starts_with('.') && end != std::string::npos && end > 1) outputs.insert(name.substr(1, end - 1));
  }
  for (const std::string& name : outputs) {
    try {
      const Claim clears_up(folder / name);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is not ours to remove
    }
  }
}

Claim::Claim(const fs::path& output, Parents parents) : place_(place_of(output)) {
  if (held_by_this_thread().contains(place_)) return;
  try {
    const bool alone = lock(parents);
    if (const fs::path old = aside_of(place_); fs::exists(old) && !fs::exists(place_))
      fs::rename(old, place_);
    if (alone) clear_up_after_dead_jobs();
    held_by_this_thread().insert(place_);
  } catch (const std::system_error& error) {
    release();
    refuse("cannot write {}: {}", output.string(), error.code().message());
  }
}

Claim::~Claim() {
  try {
    if (!names_.empty()) settle(place_);
    std::ranges::for_each(names_, remove_leftover);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next claim does it
  }
  release();
}

fs::path Claim::new_name() { return names_.emplace_back(unused_name(place_)); }

void Claim::spare(const fs::path& name) { std::erase(names_, name); }

bool Claim::lock(Parents parents) {
  const fs::path path = hidden(place_, "lock");
  // A holder deletes the file as it lets go, and empty parents too. Then what was opened here is no lock.
  for (int attempt = 0;; ++attempt) {
    if (parents == Parents::kMake) make_parents();
    const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == ENOENT && attempt < 100) continue;
    if (descriptor < 0) throw_errno();
    const int error = flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    const bool lockless = error == ENOSYS || error == EOPNOTSUPP || error == ENOLCK;
    if (error != 0 && !lockless) {
      const std::string holder = signature(descriptor);
      close(descriptor);
      if (error == EWOULDBLOCK) refuse("another job{} is writing {}", holder, place_.string());
      throw std::system_error(error, std::generic_category());
    }
    descriptor_ = descriptor;
    if (lockless) return false;
    if (is_file_at(descriptor, path)) break;
    close(std::exchange(descriptor_, -1));
  }
  sign(descriptor_);
  return true;
}

void Claim::make_parents() {
  for (fs::path parent = place_.parent_path(); !fs::exists(parent); parent = parent.parent_path())
    if (std::ranges::count(made_parents_, parent) == 0) made_parents_.push_back(parent);
  std::error_code error;
  fs::create_directories(place_.parent_path(), error);
  // These two mean that another claim has just removed one.
  if (error && error != std::errc::no_such_file_or_directory && error != std::errc::file_exists)
    throw std::system_error(error);
}

void Claim::clear_up_after_dead_jobs() const {
  settle(place_);
  if (const fs::path old = aside_of(place_); fs::exists(old)) fs::rename(old, unused_name(place_));
  const std::string prefix = hidden(place_, kPartial);
  for (const fs::directory_entry& entry :
       fs::directory_iterator(place_.parent_path(), fs::directory_options::skip_permission_denied)) {
    const std::string& name = entry.path().native();
    if (name.starts_with(prefix) && name.find_first_not_of("0123456789-", prefix.size()) == std::string::npos)
      remove_leftover(entry);
  }
}

void Claim::release() noexcept {
  if (descriptor_ >= 0) {
    held_by_this_thread().erase(place_);
    unlink(hidden(place_, "lock").c_str());
    close(descriptor_);
  }
  for (const fs::path& parent : made_parents_) rmdir(parent.c_str());
}

}  // namespace halfstep
