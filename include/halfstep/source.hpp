#pragma once

#include "halfstep/tables.hpp"

namespace halfstep {

/// Where a whole job gets interactions. It reads them only after checking all that it can check without them.
/// in_memory() makes one, and so does in_files() of file_jobs.hpp.
struct Source {
  using Paths = std::span<const std::filesystem::path>;

  std::optional<Interactions> rows;

  std::vector<std::string> paths;
  /// The job's observer takes the place of the callbacks in it.
  ReadOptions reading;
  /// These keep the core library free of Arrow.
  Interactions (*read_whole)(Paths, const ReadOptions&) = nullptr;
  Interactions (*read_share)(Context&, Paths, const ReadOptions&) = nullptr;
  /// The job fills this in: each file's path and size, which is 0 for a pipe.
  std::vector<std::pair<std::string, std::uint64_t>> files_read;
  /// Side features that go with the rows. A path that is not empty is read in place of that catalogue.
  Catalogues catalogues;
  std::string user_features;
  std::string item_features;
  Catalogue (*read_catalogue)(const std::filesystem::path&, std::string_view, std::string_view) = nullptr;

  [[nodiscard]] bool empty() const { return !rows && paths.empty(); }
  /// All that it would read.
  [[nodiscard]] std::vector<std::string> inputs() const {
    std::vector<std::string> all = paths;
    for (const std::string& path : {user_features, item_features}) {
      if (!path.empty()) all.push_back(path);
    }
    return all;
  }
};

/// How rows are read that a model is scored on. Their events are weighed as in `training`, if they have any,
/// and no other step of preparation is taken.
ReadOptions reading_for_held_out_rows(ReadOptions training);
/// Events are weighed as the model's were, unless `given` has weights of its own, or "none".
ReadOptions reading_for_test(ReadOptions given, const Model& model);
/// How new users' rows are read: as `given`, and where that says nothing with the model's event weights and
/// decay. "none" as the weights or the half-life leaves them out.
ReadOptions reading_for_history(ReadOptions given, const Model& model);

/// In a job of several ranks, each gives any part of the rows.
inline Source in_memory(Interactions rows) { return {.rows = std::move(rows)}; }

}  // namespace halfstep
