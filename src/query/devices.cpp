#include "query/devices.hpp"

#include "halfstep/option_tables.hpp"

namespace halfstep {
namespace {

const ContextOptions& checked(const ContextOptions& options) {
  check_ranges_of(options);
  return options;
}

}  // namespace

Devices::Devices(const ContextOptions& options) : options_(checked(options)) {}

Devices::Devices(Context& context)
    : options_{.device = context.device(), .threads = context.threads()}, borrowed_(&context) {}

// A forked child must not touch its parent's station, not even to free it: the lock may be held by a thread
// that the child lacks, and the GPU is the parent's.
Devices::~Devices() {
  if (const Station* own = station_; own->process == getpid()) delete own;
}

Devices::Station& Devices::station() {
  Station* found = station_;
  if (found->process == getpid()) return *found;
  auto own = std::make_unique<Station>();
  return station_.compare_exchange_strong(found, own.get()) ? *own.release() : *found;
}

}  // namespace halfstep
