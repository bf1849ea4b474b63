#pragma once

// Each calls visit(key, member) for every field of a struct of options,
// for model.json and for Python's keywords.

namespace halfstep {

template <class Options, class Visit>
void each_option(Options& options, const Visit& visit) {
  visit("feedback", options.feedback);
  visit("factors", options.factors);
  visit("iterations", options.iterations);
  visit("regularization", options.regularization);
  visit("ridge", options.ridge);
  visit("confidence", options.confidence);
  visit("alpha", options.alpha);
  visit("bias", options.bias);
  visit("duplicates", options.duplicates);
  visit("seed", options.seed);
  visit("solver", options.solver);
  visit("cg_steps", options.cg.steps);
  visit("cg_tolerance", options.cg.tolerance);
  visit("precision", options.precision);
}

template <class Options, class Visit>
void each_nmf_option(Options& options, const Visit& visit) {
  visit("factors", options.factors);
  visit("beta", options.beta);
  visit("solver", options.solver);
  visit("start", options.start);
  visit("absent", options.absent);
  visit("floor", options.floor);
  visit("iterations", options.iterations);
  visit("tolerance", options.tolerance);
  visit("factor_tolerance", options.factor_tolerance);
  visit("seconds", options.seconds);
  visit("seed", options.seed);
  visit("precision", options.precision);
}

template <class Options, class Visit>
void each_sequence_option(Options& options, const Visit& visit) {
  visit("memory", options.memory);
  visit("window", options.window);
  visit("forgetting", options.forgetting);
  visit("hidden", options.hidden);
  visit("activation", options.activation);
  visit("loss", options.loss);
  visit("noise_samples", options.noise_samples);
  visit("epochs", options.epochs);
  visit("batch", options.batch);
  visit("learning_rate", options.learning_rate);
  visit("seed", options.seed);
  visit("file_order", options.file_order);
}

}  // namespace halfstep
