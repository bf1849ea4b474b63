#pragma once

#include <optional>

#include "base/meter.hpp"
#include "comm/communicator.hpp"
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

/// Writes a folder's files on all threads: each rank its own parts, or rank 0 all of them unless all can
/// write to the folder. Every rank makes every call, and all throw if the writing fails.
class FolderWriter {
 public:
  FolderWriter(Communicator& ranks, const std::filesystem::path& folder, IfExists if_exists, Holds holds);

  /// Takes a file of `earlier`, as a hard link. Returns false if it cannot, and the file must be written.
  bool link(const std::filesystem::path& earlier, const std::string& name, const FileSums& sums);
  /// They are on the disk when it returns.
  void write(std::span<const SpreadFile> files, const OnProgress& on_progress = {});
  /// With `previous`, a model that it replaces is kept there.
  void commit(const std::filesystem::path& previous = {});

  /// Of the files so far, as rank 0 has them.
  [[nodiscard]] const Checksums& checksums() const { return checksums_; }

 private:
  [[nodiscard]] bool every_rank_can_write() const;
  /// Returns the checksums of their pieces. A rank that cannot see the folder only takes those.
  std::vector<Array<Checksum>> write_own_parts(std::span<const SpreadFile> files,
                                               std::span<const std::vector<Offset>> starts,
                                               Meter& meter) const;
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
};

}  // namespace halfstep
