#pragma once

#include <atomic>
#include <filesystem>
#include <thread>

namespace halfstep {

/// Watches for a request to stop, which is to create or touch a file. One that was there before is no
/// request, so none has to be removed, and an old one does not stop the next night's job.
class StopFile {
 public:
  explicit StopFile(const std::filesystem::path& path);

  /// Any thread may ask. It never waits for the file system.
  [[nodiscard]] bool was_touched() const { return touched_; }

 private:
  std::atomic<bool> touched_ = false;
  std::jthread watcher_;
};

}  // namespace halfstep
