#pragma once

#include "halfstep/array.hpp"
#include "halfstep/context.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

struct JobSize {
  Offset users;
  Offset items;
  Offset entries;
};

/// A bound on what each of `ranks` ranks holds on its device at any one time, if the entries divide evenly.
double bytes_needed(const JobSize& size, const TrainOptions& resolved, Device device, Offset ranks);

/// Throws InputError on every rank if the job cannot fit, with the bytes needed, the bytes free and the ranks
/// that would do.
void check_memory(Context& context, const JobSize& size, const TrainOptions& resolved);

}  // namespace halfstep
