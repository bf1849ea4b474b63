#pragma once

#include "cli/command.hpp"

namespace halfstep::cli {

/// The flags that shape a model, for every command that trains one.
inline Options training_options(TrainOptions& options) {
  return {
      {"--feedback", choice(options.feedback),
       "Predict ratings (explicit) or rank items (implicit); by default as the values suggest"},
      {"--factors", &options.factors, "Factors of each user and item"},
      {"--iterations", &options.iterations, "Passes over the users and the items"},
      {"--regularization", &options.regularization,
       "By default 0.08 for explicit feedback and 0.05 for implicit"},
      {"--ridge", choice(options.ridge), "What a row's regularization is multiplied by"},
      {"--confidence", choice(options.confidence), "How an implicit value becomes a weight"},
      {"--alpha", &options.alpha, "The scale of those weights; by default from the data's density"},
      {"--no-bias", turns_off(options.bias), "Leave the mean and the biases out of an explicit model"},
      {"--duplicates", choice(options.duplicates),
       "Repeated pairs; by default mean if explicit and sum if implicit"},
      {"--seed", &options.seed, "Of the starting factors"},
      {"--solver", choice(options.solver), "Conjugate gradients, or Cholesky in float64"},
      {"--cg-steps", &options.cg.steps, "The most CG steps for a row"},
      {"--cg-tolerance", &options.cg.tolerance, "CG stops at this residual, relative to the right side"},
      {"--precision", choice(options.precision),
       "On a GPU, mixed gathers 16-bit factors; sums and solves are float32 either way"},
  };
}

}  // namespace halfstep::cli
