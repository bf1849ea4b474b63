#pragma once

#include "halfstep/observer.hpp"

namespace halfstep {

/// The observer as this rank may call it. What every rank knows is said by rank 0 alone,
/// so on the others those callbacks do nothing.
JobObserver voice_of(const Context& context, const JobObserver& observer);
/// The same for work that this rank does alone, whose warnings no other rank could give.
JobObserver own_voice_of(const Context& context, const JobObserver& observer);

}  // namespace halfstep
