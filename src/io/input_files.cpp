#include "io/input_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <set>
#include <system_error>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/agreement.hpp"
#include "comm/collectives.hpp"
#include "io/file.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

constexpr Offset kSampleBytes = 4096;
/// Every rank takes every sample, so many files get fewer each: but always their first and last bytes.
constexpr Offset kMostSamplesOfFile = 64;
constexpr Offset kSamplesOfAll = 4096;

/// Spark and Hadoop leave _SUCCESS, .crc files and the like beside the parts.
std::vector<fs::path> files_below(const fs::path& folder) try {
  refuse_versioned_table(folder);
  std::vector<fs::path> files;
  for (const fs::path& entry : std::set<fs::path>{fs::directory_iterator(folder), fs::directory_iterator()}) {
    const std::string name = entry.filename();
    const bool is_key = name.find('=') != std::string::npos && fs::is_directory(entry);
    if ((name.starts_with('_') && !is_key) || name.starts_with('.') || name.ends_with(".crc")) continue;
    std::ranges::move(fs::is_directory(entry) ? files_below(entry) : std::vector{entry},
                      std::back_inserter(files));
  }
  return files;
} catch (const fs::filesystem_error& error) {
  refuse("cannot read {}: {}", error.path1().string(), error.code().message());
}

/// A shell's table/*.parquet names the stale files as well.
void refuse_listed_versions(std::span<const fs::path> paths) {
  std::set<fs::path> folders;
  for (const fs::path& path : paths) {
    if (path.extension() == ".parquet") folders.insert(fs::absolute(path).parent_path());
  }
  std::ranges::for_each(folders, refuse_versioned_table);
}

/// The samples are spread evenly, and cover a small file whole.
std::string description_of(const InputFile& input, Offset samples) {
  if (!input.regular) return "a pipe or a device";
  const File file = File::open(input.path);
  std::vector<std::byte> sample(std::min(kSampleBytes, input.bytes));
  samples = std::min(samples, ceil_div(input.bytes, kSampleBytes));
  Checksum checksum;
  for (Offset i = 0; i < samples; ++i) {
    const Offset start = (input.bytes - std::ssize(sample)) * i / std::max<Offset>(samples - 1, 1);
    checksum += read_summed(file, start, sample);
  }
  std::string text = fmt::format("{} bytes with the sampled checksum {:08x}", input.bytes, checksum.crc32);
  for (const FolderKey& key : input.keys) text += fmt::format(", {}={}", key.name, key.value);
  return text;
}

/// collectively(), for a fault that may be one host's alone.
void naming_the_rank(Communicator& ranks, const std::function<void()>& step) {
  collectively(ranks, [&] {
    try {
      step();
    } catch (const InputError& error) {
      if (ranks.size() == 1) throw;
      refuse("{} (found by {})", error.what(), rank_and_host(ranks));
    }
  });
}

}  // namespace

InputFile::InputFile(fs::path place) : path(std::move(place)) {
  struct statx status{};
  // NFS would otherwise answer from its cache, which does not know of another host's writing.
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) != 0) {
    const int error = errno;
    refuse("cannot read {}: {}", path.string(),
           error == ENOENT ? "there is no such file" : std::generic_category().message(error));
  }
  regular = S_ISREG(status.stx_mode);
  bytes = regular ? static_cast<Offset>(status.stx_size) : 0;
  // A writer can set the first time back, but not the second.
  version = {static_cast<std::int64_t>(status.stx_ino), status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec,
             status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec};
}

void InputFile::check_unchanged() const {
  if (!regular) return;
  std::error_code unreachable;
  if (!fs::exists(path, unreachable) && !unreachable)
    refuse("{} changed while it was read: it was removed", path.string());
  const InputFile now(path);
  if (now.bytes != bytes)
    refuse("{} changed while it was read: it had {} bytes, and has {}", path.string(), bytes, now.bytes);
  if (now.version != version)
    refuse("{} changed while it was read: it was written to or replaced", path.string());
}

InputFiles::InputFiles(Communicator& ranks, std::span<const fs::path> paths) : ranks_(ranks) {
  collectively(ranks_, [&] {
    if (paths.empty()) refuse("no data file was given");
  });
  naming_the_rank(ranks_, [&] {
    if (paths.size() > 1) refuse_listed_versions(paths);
    for (const fs::path& path : paths) add(path);
    const fs::path root = common_root(paths);
    for (InputFile& file : files_) file.keys = folder_keys(root, file.path);
  });
  if (ranks_.size() > 1) read_unchanged([&] { agree(); });
}

void InputFiles::add(const fs::path& path) {
  std::error_code named_below;
  const bool folder = fs::is_directory(path, named_below);
  const std::size_t begin = files_.size();
  for (const fs::path& file : folder ? files_below(path) : std::vector{path}) files_.emplace_back(file);
  given_.push_back({path, folder, begin, files_.size()});
}

void InputFiles::agree() const {
  std::vector<Term> terms(files_.size());
  for (std::size_t number = 0; number < given_.size(); ++number) {
    const Given& given = given_[number];
    for (std::size_t i = given.begin; i < given.end; ++i) {
      const fs::path& path = files_[i].path;
      terms[i].key = fmt::format("{}/{}", number, path.lexically_relative(given.path).string());
      terms[i].label = "the input " + path.string();
    }
  }
  // The same number of samples needs the same number of files, and a missing file is the better message.
  const Offset count = gather_values(ranks_, std::ssize(files_))[0];
  const Offset samples =
      std::clamp<Offset>(kSamplesOfAll / std::max<Offset>(count, 1), 2, kMostSamplesOfFile);
  naming_the_rank(ranks_, [&] {
    parallel_for(files_.size(), 1,
                 [&](std::size_t i) { terms[i].value = description_of(files_[i], samples); });
  });
  agree_on_terms(ranks_, terms);
}

void InputFiles::read_unchanged(const std::function<void()>& read) const {
  try {
    read();
  } catch (const Agreed<Stopped>&) {
    throw;
  } catch (const OnEveryRank&) {
    check_unchanged();
    throw;
  }
  check_unchanged();
}

void InputFiles::check_unchanged() const {
  naming_the_rank(ranks_, [&] {
    for (const InputFile& file : files_) file.check_unchanged();
    for (const Given& given : given_) {
      if (!given.folder) continue;
      const auto before = std::span(files_).subspan(given.begin, given.end - given.begin);
      const std::vector<fs::path> now = files_below(given.path);
      const auto gained = std::ranges::mismatch(now, before, {}, {}, &InputFile::path).in1;
      if (gained != now.end())
        refuse("{} changed while it was read: it gained {}", given.path.string(), gained->string());
    }
  });
}

}  // namespace halfstep
