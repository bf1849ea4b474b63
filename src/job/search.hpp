#pragma once

#include "halfstep/train.hpp"
#include "halfstep/tune.hpp"

namespace halfstep {

/// tune(), which also calls between_iterations() within each trial. To stop it, throw.
/// If any rank's observer says to stop there, all throw Stopped. It hears the notes on the data, and no more.
Tuning search(Context& context, const Interactions& data, const std::optional<Interactions>& validation,
              const TrainOptions& start, const TuneOptions& options,
              const std::function<void(const Trial&)>& on_trial,
              const std::function<void()>& between_iterations, const TrainObserver& observer = {});

}  // namespace halfstep
