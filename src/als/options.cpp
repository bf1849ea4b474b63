#include "halfstep/options.hpp"

#include "core/fail.hpp"

namespace halfstep {

void validate(const CgOptions& options) {
  if (options.steps < 1) refuse("--cg-steps must be at least 1, not {}", options.steps);
  if (!(options.tolerance >= 0 && options.tolerance < 1)) {
    refuse("--cg-tolerance must be at least 0 and below 1, not {}", options.tolerance);
  }
}

void validate(const TrainOptions& options) {
  if (options.factors < 1 || options.factors > kMostFactors) {
    refuse("--factors must be from 1 to the limit of {}, not {}", kMostFactors, options.factors);
  }
  if (options.iterations < 0) refuse("--iterations must not be negative, as {} is", options.iterations);
  if (options.regularization == 0) {
    refuse(
        "--regularization must be above 0: without it, a row with fewer entries than factors has no single "
        "solution");
  }
  const auto check_scale = [](const char* flag, std::optional<double> value) {
    if (value && !(*value >= 1e-20 && *value <= 1e20))
      refuse("{} must be from 1e-20 to 1e20, not {}", flag, *value);
  };
  check_scale("--regularization", options.regularization);
  check_scale("--alpha", options.alpha);
  validate(options.cg);
}

}  // namespace halfstep
