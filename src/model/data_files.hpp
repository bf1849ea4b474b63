#pragma once

// The files of a model that its data alone decides: the ids and the seen items.

#include "halfstep/model.hpp"
#include "model/folder_writer.hpp"

namespace halfstep {

/// Of a model that is spread like a ModelPart, and outlives it. Every rank makes one.
class DataFiles {
 public:
  DataFiles(Communicator& ranks, const Model& part);

  [[nodiscard]] const std::vector<SpreadFile>& files() const { return files_; }

 private:
  Array<Offset> offsets_;
  std::vector<SpreadFile> files_;
};

/// Writes them beside `folder` while the data is sharded and the model trained, when the disk has nothing
/// else to do. What is not handed over is removed. Every rank makes every call.
class HeadStart {
 public:
  HeadStart(Communicator& ranks, const Model& part, const std::filesystem::path& folder);

  /// To the first writer that asks.
  void hand_over(FolderWriter& writer, const OnProgress& on_progress);

 private:
  DataFiles data_;
  std::optional<FolderWriter> writer_;
};

}  // namespace halfstep
