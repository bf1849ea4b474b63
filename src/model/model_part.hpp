#pragma once

#include "comm/communicator.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

/// A model spread over the ranks of a job. Its factors, biases and seen items are those of all ranks,
/// one after another; everything else is whole on every rank.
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

/// Throws InputError unless a whole model's arrays fit each other and its numbers are finite.
void check_model(const Model& model);
/// The same for all but the seen items.
void check_factors(const Model& model);

/// Seen items are as many as the ratings, which no one rank may hold.
enum class SeenItems : std::uint8_t { kLoad, kVerify, kIgnore };
Model load_model_with(const std::filesystem::path& folder, SeenItems seen);

/// Whole on rank 0, and without the spread arrays on the others.
Model assemble(Communicator& ranks, ModelPart part);
Model without_arrays(ModelPart part);

/// save_model for a model that is spread like a ModelPart.
/// Rank 0 writes, and takes the others' arrays a piece at a time.
void save_parts(Communicator& ranks, const Model& part, const std::filesystem::path& folder,
                IfExists if_exists);

}  // namespace halfstep
