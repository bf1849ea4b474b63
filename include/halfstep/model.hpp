#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "halfstep/array.hpp"
#include "halfstep/ids.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

/// The users or the items of a model.
struct Side {
  Ids ids;
  /// One row of `options.factors` numbers an id.
  Array<float> factors;
  /// One number an id, or empty in a model without biases.
  Array<float> bias;
};

struct Iteration {
  /// Counts from 1.
  int iteration = 0;
  /// Both half-steps, with their Gram products and exchanges.
  double seconds = 0;
  /// The whole objective.
  double loss = 0;
  /// Rows that CG left above its tolerance.
  Offset capped_rows = 0;
  /// Rows that float32 could not solve, and that were solved again exactly in float64.
  Offset rescued_rows = 0;
};

/// 0 if there are none.
double median_seconds(std::span<const Iteration> history);

/// What the training data came to.
struct DataSummary {
  Offset entries = 0;
  /// Entries that were merged into another of the same user and item.
  Offset duplicates = 0;
  /// Pairs that were dropped because their implicit value was 0.
  Offset zeros = 0;
  /// Of the merged entries' values.
  double mean_value = 0;
  /// Of the ids and the merged entries. It does not depend on their order or on the number of ranks.
  std::uint64_t fingerprint = 0;
};

/// score(user, item) = mean + user bias + item bias + user factors . item factors
struct Model {
  /// As resolved: only `alpha` may be empty, for explicit feedback.
  TrainOptions options;
  double mean = 0;
  Side users;
  Side items;
  /// User u was trained on seen_items[seen_offsets[u] .. seen_offsets[u + 1]), which ascend.
  Array<Offset> seen_offsets;
  Array<Index> seen_items;
  DataSummary data;
  std::vector<Iteration> history;

  [[nodiscard]] std::span<const Index> seen_by(Index user) const {
    return {seen_items.data() + seen_offsets[user], seen_items.data() + seen_offsets[user + 1]};
  }
  [[nodiscard]] double score(Index user, Index item) const;
};

/// What saving does where a model already is. Nothing other than a model is ever replaced.
enum class IfExists : std::uint8_t { kRefuse, kReplace };

/// Throws InputError if save_model would refuse this place or could not write there. Leaves nothing behind.
void check_model_destination(const std::filesystem::path& folder, IfExists if_exists);
/// Writes beside `folder`, syncs and renames, so a kill at any moment leaves the old model or the new one
/// whole.
void save_model(const Model& model, const std::filesystem::path& folder,
                IfExists if_exists = IfExists::kRefuse);
/// Throws InputError, naming the file, if one is missing, cut short or altered.
Model load_model(const std::filesystem::path& folder);

}  // namespace halfstep
