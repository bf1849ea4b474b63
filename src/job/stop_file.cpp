#include "job/stop_file.hpp"

#include <condition_variable>
#include <mutex>

namespace halfstep {
namespace {

constexpr std::chrono::milliseconds kBetweenLooks{500};
constexpr auto kNeverTouched = std::filesystem::file_time_type::min();

/// kNeverTouched for a file that cannot be seen.
std::filesystem::file_time_type last_touched(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::last_write_time(path, ignored);
}

}  // namespace

// The file's times are compared only with each other, since its server's clock may not be this host's.
StopFile::StopFile(const std::filesystem::path& path)
    : watcher_([this, path, at_first = last_touched(path)](const std::stop_token& finished) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any timer;
        while (!touched_ &&
               !timer.wait_for(lock, finished, kBetweenLooks, [&] { return finished.stop_requested(); })) {
          const auto now = last_touched(path);
          touched_ = now != kNeverTouched && now != at_first;
        }
      }) {}

}  // namespace halfstep
