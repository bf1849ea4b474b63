#pragma once

#include "halfstep/batched_cg.hpp"
#include "halfstep/context.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

struct JobSize {
  Offset users;
  Offset items;
  Offset entries;
  /// The length of the lists of validation, or 0 without any.
  Offset validated = 0;
};

/// How the table of factors is stored, unless its confidences are too large for that.
Storage storage_for(const TrainOptions& options, Device device);

/// A bound on what each of `ranks` ranks holds on its device at any one time, if the entries divide evenly.
double bytes_needed(Context& context, const JobSize& size, const TrainOptions& resolved, Offset ranks);

/// Throws InputError on every rank if the job cannot fit, with the bytes needed,
/// the bytes free and the ranks that would do.
void check_memory(Context& context, const JobSize& size, const TrainOptions& resolved);

}  // namespace halfstep
