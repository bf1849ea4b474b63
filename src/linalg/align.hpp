#pragma once

#include "comm/communicator.hpp"
#include "halfstep/polar.hpp"

namespace halfstep {

/// align() for a model that is spread like a ModelPart. Every rank calls it, with the whole of `older`.
Alignment align_parts(Context& context, Communicator& ranks, Model& part, const Model& older);

}  // namespace halfstep
