#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "halfstep/train.hpp"
#include "io/claim.hpp"
#include "model/model_part.hpp"

namespace halfstep {

/// A job's checkpoints: a model folder for each of its last two saved iterations.
/// Every rank makes every call.
class Checkpoints {
 public:
  /// Claims their folder and the model's for as long as it lasts. Throws InputError if either could not be
  /// written, or would replace another run's work without leave.
  Checkpoints(Communicator& ranks, const Destination& destination);

  [[nodiscard]] const Destination& destination() const { return destination_; }

  /// This rank's share of the newest whole one, without its seen items. Damaged ones are passed over with a
  /// warning. Throws InputError, naming the rank and its host, at one that cannot be seen or read.
  std::optional<Model> load_newest(const std::function<void(const std::string&)>& warn);
  /// Older ones are removed only once this one is whole. Returns its folder.
  std::filesystem::path save(const ModelPart& part, const OnProgress& on_progress, HeadStart* head_start);

  /// Removes them all. Their folder stays, with its owner and permissions.
  void clear();

 private:
  /// Newest first.
  [[nodiscard]] std::vector<std::filesystem::path> list() const;

  /// Of rank 0.
  void discard_all_but(std::initializer_list<std::filesystem::path> kept) const;

  Communicator& ranks_;
  Destination destination_;
  std::filesystem::path folder_;
  /// On rank 0.
  std::deque<Claim> claims_;
  /// The last one that this run saved or loaded.
  std::filesystem::path last_;
  /// The last two that it saved, the older first.
  std::deque<SavedFolder> saved_;
};

}  // namespace halfstep
