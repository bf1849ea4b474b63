#include "halfstep/options.hpp"

#include "base/fail.hpp"

namespace halfstep {

namespace {

void check_range(const char* flag, double value, double least, double most) {
  if (!(value >= least && value <= most))
    refuse("{} must be from {:g} to {:g}, not {:g}", flag, least, most, value);
}

void check_size(int factors, int iterations) {
  if (factors < 1 || factors > kMostFactors)
    refuse("--factors must be from 1 to the limit of {}, not {}", kMostFactors, factors);
  if (iterations < 0) refuse("--iterations must not be negative, as {} is", iterations);
}

}  // namespace

void validate(const CgOptions& options) {
  if (options.steps < 1) refuse("--cg-steps must be at least 1, not {}", options.steps);
  if (!(options.tolerance >= 0 && options.tolerance < 1)) {
    refuse("--cg-tolerance must be at least 0 and below 1, not {}", options.tolerance);
  }
}

void validate(const TrainOptions& options) {
  check_size(options.factors, options.iterations);
  if (options.regularization == 0) {
    refuse(
        "--regularization must be above 0: without it, a row with fewer entries than factors has no single "
        "solution");
  }
  check_range("--regularization", options.regularization.value_or(1), 1e-20, 1e20);
  check_range("--alpha", options.alpha.value_or(1), 1e-20, 1e20);
  validate(options.cg);
}

void validate(const NmfOptions& options) {
  check_size(options.factors, options.iterations);
  check_range("--beta", options.beta, -10, 10);
  check_range("--floor", options.floor, 0, 1e12);
  check_range("--tolerance", options.tolerance, 0, 1);
  check_range("--factor-tolerance", options.factor_tolerance, 0, 1);
  check_range("--seconds", options.seconds, 0, 1e12);
  if (options.solver == NmfSolver::kHals && (options.beta != 2 || options.absent == Absent::kMissing))
    refuse("--solver hals needs --beta 2 and --absent zero");
}

void validate(const SequenceOptions& options) {
  check_range("--window", options.window, 1, 1024);
  check_range("--forgetting", options.forgetting, 0, 1);
  check_range("--hidden", options.hidden, 1, 16384);
  check_range("--noise-samples", options.noise_samples, 1, 65536);
  check_range("--epochs", options.epochs, 1, 100000);
  check_range("--batch", options.batch, 1, 65536);
  check_range("--learning-rate", options.learning_rate, 1e-9, 1);
}

}  // namespace halfstep
