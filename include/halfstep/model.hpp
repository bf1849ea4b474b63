#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "halfstep/array.hpp"
#include "halfstep/features.hpp"
#include "halfstep/ids.hpp"
#include "halfstep/options.hpp"
#include "halfstep/preparation.hpp"

namespace halfstep {

/// The users or the items of a model.
struct Side {
  Ids ids;
  /// One row of `options.factors` numbers an id.
  Array<float> factors;
  /// One number an id, or empty in a model without biases.
  Array<float> bias;
  /// Of items with a popularity power: the factors as they were solved, before it multiplied them. Else
  /// empty.
  Array<float> unscaled;
  /// Of the items of a model that keeps_counts(): the entries that each was solved from. Else empty.
  Array<Offset> counts;
  /// Ids without entries then have their prior means for factors.
  std::optional<Features> features;
  /// Eigenvectors of the side's Gram matrix that training would go on using, factors x factors. Only resuming
  /// reads them. Empty unless the model is implicit and has more than 128 factors, and in some of those too.
  Array<float> basis;

  [[nodiscard]] const Array<float>& solved() const { return unscaled.empty() ? factors : unscaled; }
};

/// What weights by degree keep of the training data.
struct Degrees {
  /// The mean number of entries of a user, and of an item, among those that have any.
  double mean_of_users = 1;
  double mean_of_items = 1;
  /// It multiplies every strength, so that their mean stays as it was.
  double scale = 1;
};

/// docs/objectives.md defines each.
struct Metrics {
  double recall = 0;
  double ndcg = 0;
  double precision = 0;
  double map = 0;
  double hit_rate = 0;
  double coverage = 0;
  /// For an explicit model, if the test data has values for pairs that it knows.
  std::optional<double> rmse;
  std::optional<double> mae;

  /// What validation compares, and more is better: minus the RMSE if there is one, else NDCG.
  [[nodiscard]] double merit() const { return rmse ? -*rmse : ndcg; }
  /// That metric by name, as in "rmse 0.8387".
  [[nodiscard]] std::string summary() const;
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
  std::optional<Metrics> validation;
  /// Of a sequence model: the mean loss of the events that it holds out.
  std::optional<double> held_out_loss;
};

/// 0 if there are none.
double median_seconds(std::span<const Iteration> history);

struct ValueRange {
  float least = std::numeric_limits<float>::infinity();
  float most = -std::numeric_limits<float>::infinity();

  /// Widens it to hold the other.
  ValueRange& operator+=(const ValueRange& other) {
    return *this = {std::min(least, other.least), std::max(most, other.most)};
  }
  bool operator==(const ValueRange&) const = default;
};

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
  /// Of the merged entries. A model of format 1 has none.
  std::optional<ValueRange> range;
};

/// The weights of a next-item model, as docs/stages.md names them. k is one less than the model's factors.
struct Network {
  SequenceOptions options;
  /// e: items x k.
  Array<float> inputs;
  /// a: window x k for the vector memory, else window x 1.
  Array<float> filter;
  /// W1 and W2: k x hidden, and hidden x k.
  Array<float> first;
  Array<float> second;
};

/// Where a model came from. A model of format 1 has none of it.
struct Provenance {
  /// A role is the option that named it, such as "data" or "warm-start". Paths are absolute.
  struct File {
    std::string role;
    std::string path;
    std::uint64_t bytes = 0;
  };
  /// One that was in memory has no path.
  struct Older {
    std::string role;
    std::string path;
    std::string time;
  };

  /// When its job began, in UTC, as in 2026-01-31T02:00:00.000Z.
  std::string time;
  /// Of halfstep.
  std::string version;
  int ranks = 1;
  std::string device;
  std::vector<File> files;
  std::vector<Older> models;
  /// The text of a job file that makes it again.
  std::string job;
};

enum class ModelKind : std::uint8_t { kAls, kNmf, kSequence };
template <>
inline constexpr std::array kNames<ModelKind> = {"als", "nmf", "sequence"};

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
  /// The iteration whose factors these are, if validation chose one, else 0 for the last.
  int kept_iteration = 0;
  /// On the validation data, if there was any.
  std::optional<Metrics> baseline;
  /// At most one is set, in a model of that kind.
  std::optional<NmfOptions> nmf;
  std::optional<Network> network;
  Provenance provenance;
  /// Of the folder that it was loaded from, or 0. Saving writes the latest.
  int format_version = 0;
  /// Of its training data.
  Preparation preparation;
  DroppedRows dropped;
  /// Of a model whose options weigh by degree.
  Degrees degrees;

  [[nodiscard]] bool keeps_counts() const { return options.weighs_by_degree() || items.features; }
  [[nodiscard]] ModelKind kind() const {
    return network ? ModelKind::kSequence : nmf ? ModelKind::kNmf : ModelKind::kAls;
  }
  /// The history must not be empty.
  [[nodiscard]] const Iteration& kept() const {
    return kept_iteration > 0 ? history.at(kept_iteration - 1) : history.back();
  }

  [[nodiscard]] std::span<const Index> seen_by(Index user) const {
    return {seen_items.data() + seen_offsets[user], seen_items.data() + seen_offsets[user + 1]};
  }
  [[nodiscard]] double score(Index user, Index item) const;
};

/// What saving does where a model already is. Nothing other than a model is ever replaced.
enum class IfExists : std::uint8_t { kRefuse, kReplace };

/// Throws InputError if save_model would refuse this place or could not write there, as while another job
/// does. Leaves nothing behind.
void check_model_destination(const std::filesystem::path& folder, IfExists if_exists);
/// Writes beside `folder`, syncs and renames,
/// so a kill at any moment leaves the old model or the new one whole.
void save_model(const Model& model, const std::filesystem::path& folder,
                IfExists if_exists = IfExists::kRefuse);
/// Throws Damaged, naming the file, if one is missing, cut short or altered, and InputError if it cannot be
/// read. If the model is replaced meanwhile, it gives the old one or the new one.
Model load_model(const std::filesystem::path& folder);

}  // namespace halfstep
