#pragma once

#include "halfstep/tune.hpp"

namespace halfstep {

/// tune(), which also calls between_iterations() within each trial. To stop it, throw.
/// If any rank's should_stop() says yes there, all throw Stopped.
Tuning search(
    Context& context, const Interactions& data, const std::optional<Interactions>& validation,
    const TrainOptions& start, const TuneOptions& options, const std::function<void(const Trial&)>& on_trial,
    const std::function<void()>& between_iterations,
    const std::function<bool()>& should_stop = [] { return false; });

}  // namespace halfstep
