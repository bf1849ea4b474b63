#include "query/devices.hpp"

#include "halfstep/option_tables.hpp"

namespace halfstep {

SharedDevice::SharedDevice(const ContextOptions& options) : desk_(std::make_shared<Desk>(options)) {
  check_ranges_of(options);
}

// A forked child must not touch its parent's station, not even to free it: the lock may be held by a thread
// that the child lacks, and the GPU is the parent's.
Desk::~Desk() {
  if (const Station* own = station_; own->process == getpid()) delete own;
}

Desk::Station& Desk::station() {
  Station* found = station_;
  if (found->process == getpid()) return *found;
  auto own = std::make_unique<Station>();
  return station_.compare_exchange_strong(found, own.get()) ? *own.release() : *found;
}

void Desk::Station::tidy() {
  std::erase_if(tables, [](const auto& of_model) { return of_model.first.expired(); });
}

void Desk::tidy_if_free() {
  Station* own = station_;
  if (own->process != getpid()) return;
  if (const std::unique_lock turn(own->turn, std::try_to_lock); turn) own->tidy();
}

Devices::Devices(Context& context)
    : desk_(std::make_shared<Desk>(ContextOptions{.device = context.device(), .threads = context.threads()},
                                   &context)) {}

Devices::~Devices() {
  ticket_.reset();
  desk_->tidy_if_free();
}

}  // namespace halfstep
