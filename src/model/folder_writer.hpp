#pragma once

#include <future>
#include <optional>
#include <thread>

#include "base/meter.hpp"
#include "comm/communicator.hpp"
#include "io/npy.hpp"
#include "io/output.hpp"
#include "model/manifest.hpp"
#include "model/model_place.hpp"

namespace halfstep {

/// A file is its head, and then the ranks' parts, one after another. Rank 0's head counts.
struct SpreadFile {
  std::string name;
  std::string head;
  std::span<const std::byte> part;
};

template <class T>
SpreadFile array_file(const std::string& name, std::span<const T> part, const NpyShape& shape) {
  return {name, npy_header(kNpyType<T>, shape), std::as_bytes(part)};
}

/// Writes a folder's files on all threads: each rank its own parts, or rank 0 all of them unless all can
/// write to the folder. Every rank makes every call, and all throw if the writing fails.
class FolderWriter {
 public:
  FolderWriter(Communicator& ranks, const std::filesystem::path& folder, IfExists if_exists, Holds holds);

  /// Takes a file of `earlier`, as a hard link. Returns false if it cannot, and the file must be written.
  bool link(const std::filesystem::path& earlier, const std::string& name, const FileSums& sums);
  /// They are on the disk when it returns.
  void write(std::span<const SpreadFile> files, const OnProgress& on_progress = {});
  /// Starts to write them on a few threads of their own, if every rank can write to the folder. Their parts
  /// must stay as they are while it lives. Call it once, and then take_over() from it.
  void write_behind(std::vector<SpreadFile> files);
  /// Waits for the files that `other` is writing behind, and moves them here. Those that it could not write,
  /// or that are gone, are not among the checksums() afterwards.
  void take_over(FolderWriter& other, const OnProgress& on_progress);
  /// With `previous`, a model that it replaces is kept there.
  void commit(const std::filesystem::path& previous = {});

  /// Of the files so far, as rank 0 has them.
  [[nodiscard]] const Checksums& checksums() const { return checksums_; }

 private:
  /// For each file, where each rank's part starts in it, and last where it ends.
  using Starts = std::vector<std::vector<Offset>>;
  /// For each file, those of this rank's pieces.
  using PieceSums = std::vector<Array<Checksum>>;

  struct Behind {
    std::vector<SpreadFile> files;
    Meter meter{{}, 0, 0};
    std::future<PieceSums> sums;
    std::jthread thread;
  };

  /// Creates the files, with their heads and at their whole sizes.
  Starts create(std::span<const SpreadFile> files);
  void add_checksums(std::span<const SpreadFile> files, PieceSums sums);
  /// A rank that cannot see the folder only takes the checksums. It involves no other rank.
  PieceSums write_own_parts(std::span<const SpreadFile> files, const Starts& starts, Meter& meter) const;
  /// Rank 0 writes the other ranks' parts, taking a piece at a time.
  void relay(const SpreadFile& file, std::span<const Offset> starts, Meter& meter) const;

  Communicator& ranks_;
  IfExists if_exists_;
  Holds holds_;
  /// On rank 0.
  std::optional<StagedFolder> staged_;
  std::filesystem::path path_;
  bool shared_ = false;
  Checksums checksums_;
  /// Last, so that its thread has ended before the folder is removed.
  Behind behind_;
};

}  // namespace halfstep
