// A new option takes its member and a line here. Then .ci/generate.py brings the manual's reference and
// Python's keywords up to date. model.json has the options in the order of their lines.

#include "base/option_fields.hpp"
#include "halfstep/job.hpp"
#include "halfstep/polar.hpp"
#include "halfstep/split.hpp"
#include "halfstep/tables.hpp"
#include "halfstep/train.hpp"
#include "halfstep/tune.hpp"

namespace halfstep {
namespace {

using enum OptionGroup;
using enum OnResume;

constexpr OptionTraits kProgramOnly{.program_only = true};

}  // namespace

// The formatter would give each part of a long line a line of its own.
// clang-format off
OptionTable table_of(TrainOptions& options) {
  return {
      {"feedback", options.feedback,
       "Predict ratings (explicit) or rank items (implicit); by default as the values suggest"},
      {"factors", options.factors, "Factors of each user and item", kCommon, {{1, kMostFactors}}},
      {"iterations", options.iterations, "Passes over the users and the items",
       kCommon, {{.least = 0}, kMayChange}},
      {"regularization", options.regularization,
       "By default 0.08 times the rating scale for explicit feedback, and 0.05 for implicit",
       kCommon, {{1e-20, 1e20}, kFollowsData}},
      {"rating-scale", options.rating_scale,
       "The size of one star of five in explicit ratings; by default from the data, or 1 if regularization is given",
       kModel, {{1e-12, 1e12}, kFollowsData}},
      {"ridge", options.ridge, "What a row's regularization is multiplied by", kModel},
      {"confidence", options.confidence, "How an implicit value becomes a weight", kModel},
      {"alpha", options.alpha, "The scale of those weights; by default from the data's density",
       kModel, {{1e-20, 1e20}, kFollowsData}},
      {"user-power", options.user_power, "Divide an implicit weight by its user's number of entries to this power",
       kModel, {{-2, 2}}},
      {"item-power", options.item_power, "The same for its item's", kModel, {{-2, 2}}},
      {"popularity-power", options.popularity_power,
       "Multiply the scores of an implicit model by their item's number of entries to this power", kModel, {{-2, 2}}},
      {"no-bias", inverse_of(options.bias), "Leave the mean and the biases out of an explicit model", kModel},
      {"nonnegative", options.nonnegative, "Keep every factor at 0 or above", kModel},
      {"feature-regularization", options.feature_regularization, "The ridge of the fit from features to factors",
       kFeatures, {{1e-3, 1e9}}},
      {"duplicates", options.duplicates, "Repeated pairs; by default mean if explicit and sum if implicit",
       kModel},
      {"seed", options.seed, "Of the starting factors", kModel},
      {"solver", options.solver, "Conjugate gradients, or Cholesky in float64", kSolver, {{}, kMayChange}},
      {"cg-steps", options.cg.steps, "The most CG steps for a row", kSolver, {{.least = 1}, kMayChange}},
      {"cg-tolerance", options.cg.tolerance, "CG stops at this residual, relative to the right side",
       kSolver, {{.least = 0, .most = 1, .open_above = true}, kMayChange}},
      {"sweeps", options.sweeps, "The most sweeps of coordinate descent for a non-negative row",
       kSolver, {{1, 1000}, kMayChange}},
      {"precision", options.precision,
       "On a GPU, mixed gathers 16-bit factors; sums and solves are float32 either way",
       kSolver, {{}, kMayChange}},
  };
}

OptionTable table_of(NmfOptions& options) {
  return {
      {"factors", options.factors, "Columns of W, and rows of H", kCommon, {{1, kMostFactors}}},
      {"beta", options.beta, "Of the divergence: 2 is Euclidean, 1 Kullback-Leibler and 0 Itakura-Saito",
       kCommon, {{-10, 10}}},
      {"solver", options.solver, "Multiplicative updates, or coordinate descent for beta 2"},
      {"start", options.start, "Where the factors start", kModel},
      {"absent", options.absent, "What a cell without an entry is", kModel},
      {"floor", options.floor, "The least value of a factor", kModel, {{0, 1e12}}},
      {"l1", options.l1, "The penalty on the factors' sum, which makes them sparse", kModel, {{0, 1e12}}},
      {"l2", options.l2, "The penalty on half the sum of their squares", kModel, {{0, 1e12}}},
      {"iterations", options.iterations, "The most iterations", kStopping, {{.least = 0}}},
      {"tolerance", options.tolerance, "Stop when the objective changes by less than this share",
       kStopping, {{0, 1}}},
      {"factor-tolerance", options.factor_tolerance, "Stop when W and H both change by less than this share",
       kStopping, {{0, 1}}},
      {"seconds", options.seconds, "Stop after this long; 0 for no limit", kStopping, {{0, 1e12}}},
      {"seed", options.seed, "Of the starting factors", kModel},
      {"precision", options.precision, "On a GPU, mixed makes passes over all cells of float32 in TF32",
       kSolver},
  };
}

OptionTable table_of(SequenceOptions& options) {
  return {
      {"memory", options.memory, "Weights by age: fixed, a learned number each, or a learned vector each",
       kModel},
      {"window", options.window, "How many of the latest events are remembered", kCommon, {{1, 1024}}},
      {"forgetting", options.forgetting,
       "The fixed weights are the powers of this, and the learned ones start there", kModel, {{0, 1}}},
      {"hidden", options.hidden, "Hidden units", kModel, {{1, 16384}}},
      {"activation", options.activation, "Of the hidden units", kModel},
      {"loss", options.loss, "Over all items, or against sampled noise for a large catalogue", kModel},
      {"noise-samples", options.noise_samples, "Items of noise for each batch, with --loss nce",
       kSolver, {{1, 65536}}},
      {"epochs", options.epochs,
       "The most passes; it stops at the first that is no better on the held-out events",
       kCommon, {{1, 100000}}},
      {"batch", options.batch, "Events in each step", kSolver, {{1, 65536}}},
      {"learning-rate", options.learning_rate, "Adam's", kSolver, {{1e-9, 1}}},
      {"seed", options.seed, "Of the starting weights, the order of the events and the noise", kModel},
      {"file-order", options.file_order, "The rows are in order of time, and no time column is read",
       kColumns},
  };
}

OptionTable table_of(PolarOptions& options) {
  return {{"method", options.method, "newton needs a square matrix that is not singular"}};
}

OptionTable table_of(TuneOptions& options) {
  return {
      {"trials", options.trials, "The most models to try; the first has the options given",
       kSearch, {{.least = 1}}},
      {"max-factors", options.max_factors, "The most factors to try", kSearch, {{1, kMostFactors}}},
      {"validation-fraction", options.validation_fraction, "The share of pairs that trials are scored on",
       kSearch, {{.least = 0, .most = 1, .open_below = true, .open_above = true}}},
      {"validation-last", options.validation_last,
       "Score the trials on the data's last span instead, such as 7d", kSearch},
      {"k", options.k, "The length of the ranked lists in validation", kSearch, {{.least = 1}}},
      {"keep-seen", options.keep_seen, "In validation, also list items that a user was trained on", kValidation},
  };
}

OptionTable table_of(SplitOptions& options) {
  return {
      {"by", options.by, "Hold out random pairs, each user's last event, or the latest events of all"},
      {"test-fraction", options.test_fraction, "The share to hold out at random or by time"},
      {"at", options.at, "With --by time, hold out all from this ISO date or time on, in place of a share"},
      {"seed", options.seed, "Of the random split"},
  };
}

OptionTable table_of(Preparation& options) {
  return {
      {"since", options.since, "Keep events from this ISO date or time on, or from this number in the times' unit", kEvents},
      {"until", options.until, "Keep events before this", kEvents},
      {"event-column", options.event_column, "The column that holds each event's kind", kEvents},
      {"event-weights", options.event_weights,
       "The value of each kind, as in view=1,cart=3,purchase=10; 0 drops it", kEvents},
      {"half-life", options.half_life, "Halve a value for each such span of its age, as in 30d", kEvents},
      {"decay-from", options.decay_from, "Age counts from the latest event of all, or of its user", kEvents},
      {"max-user-entries", options.max_user_entries, "Drop users with more distinct items, such as bots; 0 for no limit",
       kEvents, {{.least = 0}}},
      {"min-user-entries", options.min_user_entries, "Drop users with fewer distinct items", kEvents, {{.least = 0}}},
      {"min-item-entries", options.min_item_entries, "Drop items with fewer distinct users", kEvents, {{.least = 0}}},
  };
}

OptionTable table_of(ReadOptions& options) {
  const OptionTable own{
      {"user-column", options.user_column, "The users' column, by name or by number from 1", kColumns},
      {"item-column", options.item_column, "The items' column", kColumns},
      {"value-column", options.value_column, "The column of ratings or counts, or none", kColumns},
      {"time-column", options.time_column, "The column of times, or none", kColumns},
      {"layout", options.layout,
       "A row for each pair; a user and then their items; or a row a user and a column an item", kColumns},
      {"date-order", options.date_order, "Of dates such as 01/02/2024; found from the file by default",
       kTextFiles},
      {"separator", options.separator, "One character, ::, tab or space; found from the file by default",
       kTextFiles},
      {"header", options.header, "The first row names the columns", kTextFiles},
      {"no-header", inverse_of(options.header), "The first row is data", kTextFiles, kProgramOnly},
      {"decimal-comma", options.decimal_comma, "Values are written as 3,5", kTextFiles},
      {"decimal-point", inverse_of(options.decimal_comma), "Values are written as 3.5",
       kTextFiles, kProgramOnly},
      {"skip-bad-rows", options.skip_bad_rows, "Leave out rows that cannot be read, and count them", kTextFiles},
  };
  return joined({own, table_of(options.preparation)});
}

OptionTable table_of(ContextOptions& options) {
  return {
      {"device", options.device, "Where to run. auto takes a GPU if every rank has one"},
      {"threads", options.threads, "CPU threads of a rank; 0 takes its share of the cores",
       kHardware, {{0, 4096}}},
      {"memory-limit", size_limit(options.memory_limit),
       "The most that a rank may take on its device, such as 8G", kHardware, kProgramOnly},
      {"placement", options.placement, "What stays on the device; auto takes the first that fits", kHardware, kProgramOnly},
      {"share-gpu", options.share_gpu, "Let ranks share a GPU, which is slow and meant for testing",
       kHardware, kProgramOnly},
      {"no-overlap", inverse_of(options.overlap), "Exchange factors after each solve, not during it",
       kHardware, kProgramOnly},
      {"portable-kernels", options.portable_kernels, "Use Ampere's tensor-core instructions on Hopper too",
       kHardware, kProgramOnly},
  };
}

OptionTable table_of(JobOptions& options) {
  return {{"deadline", options.deadline_seconds, "Seconds that a rank may be dead or frozen before the job ends",
           kHardware, {{.least = 0, .open_below = true}}}};
}

OptionTable table_of(Destination& destination) {
  return {
      {"output", destination.folder, "The model folder to write", kCommon, {.required = true}},
      {"overwrite", switch_for(destination.if_exists),
       "Replace a model, and checkpoints, that are already there"},
      {"keep-previous", destination.keep_previous, "Keep a model that is replaced, as OUTPUT.previous", kOtherModels},
      {"checkpoint-every", destination.checkpoint_every,
       "Save a checkpoint after each N iterations; 0 for only when signalled", kCheckpoints, {{.least = 0}}},
      {"checkpoint-dir", destination.checkpoint_folder, "Where checkpoints go; by default OUTPUT.checkpoints",
       kCheckpoints},
      {"resume", destination.resume, "Continue from the newest checkpoint, if there is one", kCheckpoints},
  };
}
// clang-format on

}  // namespace halfstep
