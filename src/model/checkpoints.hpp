#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "halfstep/train.hpp"
#include "model/model_part.hpp"

namespace halfstep {

/// A job's checkpoints: a model folder for each of its last two saved iterations.
/// Every rank makes every call.
class Checkpoints {
 public:
  /// Throws InputError if they or the model could not be written,
  /// or would replace another run's without leave.
  Checkpoints(Communicator& ranks, const Destination& destination);

  /// This rank's share of the newest whole one, without its seen items. Damaged ones are passed over with a
  /// warning.
  std::optional<Model> load_newest(const std::function<void(const std::string&)>& warn);
  /// Older ones are removed only once this one is whole. Returns its folder.
  std::filesystem::path save(const ModelPart& part, const OnProgress& on_progress);

 private:
  /// Newest first.
  [[nodiscard]] std::vector<std::filesystem::path> list() const;

  Communicator& ranks_;
  std::filesystem::path folder_;
  /// The last one that this run saved or loaded.
  std::filesystem::path last_;
  /// The last two that it saved, the older first.
  std::deque<SavedFolder> saved_;
};

}  // namespace halfstep
