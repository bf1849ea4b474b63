#include "halfstep/batched_cg.hpp"

#include <limits>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "device/backend.hpp"

namespace halfstep {

void batched_cg(Context& context, const DenseSystems& systems, const CgOptions& options, void* stream) {
  validate(options);
  if (systems.size < 1 || systems.size > kMostFactors) {
    refuse("a system must have from 1 to {} unknowns, not {}", kMostFactors, systems.size);
  }
  if (systems.count < 0 || systems.count > std::numeric_limits<Index>::max())
    refuse("cannot solve {} systems", systems.count);
  if (systems.count == 0) return;
  if (systems.matrices == nullptr || systems.right_sides == nullptr || systems.solutions == nullptr) {
    refuse("the matrices, right sides and solutions must all be given");
  }
  const ThreadScope threads(context.threads());
  context.backend().batched_cg(systems, options, stream);
}

}  // namespace halfstep
