// The tables have the ranges. Here are the rules that a range cannot state.

#include "halfstep/options.hpp"

#include "base/fail.hpp"
#include "halfstep/option_tables.hpp"

namespace halfstep {

void validate(const CgOptions& options) { check_ranges_of(TrainOptions{.cg = options}); }

void validate(const TrainOptions& options) {
  if (options.regularization == 0) {
    refuse(
        "--regularization must be above 0: without it, a row with fewer entries than factors has no single "
        "solution");
  }
  check_ranges_of(options);
}

void validate(const NmfOptions& options) {
  check_ranges_of(options);
  if (options.solver == NmfSolver::kHals && (options.beta != 2 || options.absent == Absent::kMissing))
    refuse("--solver hals needs --beta 2 and --absent zero");
}

void validate(const SequenceOptions& options) { check_ranges_of(options); }

}  // namespace halfstep
