#pragma once

#include "base/meter.hpp"
#include "comm/communicator.hpp"
#include "halfstep/model.hpp"
#include "model/manifest.hpp"

namespace halfstep {

/// A model spread over the ranks of a job. Each has a run of the users, with all that belongs to them, and
/// its seen offsets start at 0. The items' factors and biases are those of all ranks, one after another.
/// Everything else is whole on every rank.
struct ModelPart : Model {};

/// Calls visit(file name, array, shape) for each array of the model's network.
template <class AnyModel, class Visit>
void each_weight(AnyModel& model, const Visit& visit) {
  auto& network = model.network.value();
  const SequenceOptions& options = network.options;
  const Offset k = model.options.factors - 1;
  visit("network_inputs.npy", network.inputs, std::vector<Offset>{model.items.ids.size(), k});
  visit("network_filter.npy", network.filter,
        std::vector<Offset>{options.window, options.memory == MemoryKind::kVector ? k : 1});
  visit("network_first.npy", network.first, std::vector<Offset>{k, options.hidden});
  visit("network_second.npy", network.second, std::vector<Offset>{options.hidden, k});
}

/// `baseline` is the mean and the biases.
double score_of(double baseline, std::span<const float> user, std::span<const float> item);

/// Throws InputError unless they are resolved.
void check_options(const Model& model);
/// Throws InputError unless a whole model's arrays fit each other and its numbers are finite.
void check_model(const Model& model);
/// Its two halves, which also take a model that has only some of the users. Those have `entries` seen items.
void check_factors(const Model& model);
void check_seen_items(const Model& model, Offset entries);

/// This rank's part of the whole model's seen offsets, whose end is the last rank's. Every rank calls it.
Array<Offset> offsets_in_whole(Communicator& ranks, std::span<const Offset> of_run);
/// Whole on rank 0, and without factors, biases and seen items on the others. Every rank calls it.
Model assemble(Communicator& ranks, ModelPart part);
/// Without factors, biases and seen items.
ModelPart without_arrays(ModelPart part);

/// A folder that this job has saved.
struct SavedFolder {
  std::filesystem::path path;
  Checksums files;
};

class HeadStart;

struct SaveOptions {
  IfExists if_exists = IfExists::kRefuse;
  bool keep_previous = false;
  /// A model of the same data, whose ids and seen items are linked to where the file system can.
  const SavedFolder* same_data = nullptr;
  /// Made for this model.
  HeadStart* head_start = nullptr;
  OnProgress on_progress;
};

/// save_model for a model that is spread like a ModelPart, to a place that was checked before the work.
/// Every rank calls it.
SavedFolder save_parts(Communicator& ranks, const Model& part, const std::filesystem::path& folder,
                       const SaveOptions& options);

}  // namespace halfstep
