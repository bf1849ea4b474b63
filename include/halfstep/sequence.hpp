#pragma once

#include "halfstep/train.hpp"

namespace halfstep {

/// Trains a next-item network on the item factors of `base` and the events' order, on this rank alone.
/// Each user of the result has the factors that their latest events give. An Iteration is an epoch.
/// It asks the observer's should_stop before each batch, and throws Stopped if that says yes.
Model train_sequence(Context& context, const Model& base, const Interactions& events,
                     const SequenceOptions& options = {}, const TrainObserver& observer = {});

}  // namespace halfstep
