#pragma once

#include "als/als.hpp"

namespace halfstep::test {

/// Ratings on their shards, and a model at its random start. Every rank makes one.
struct ShardedAls {
  ShardedAls(Context& context, const Ratings& ratings, const TrainOptions& with_feedback,
             const Plan& plan = {})
      : shards(make_shards(
            context.backend(), context.communicator(), ratings,
            [objective = Objective(with_feedback, ratings.summary.mean_value)](float value) {
              return objective.encode(value);
            },
            plan.rows)),
        options(resolve_weights(with_feedback, shards, context.device())),
        als(Worker::of(context), shards, ratings.users, ratings.items, options, plan) {}

  Shards shards;
  TrainOptions options;
  Als als;
};

}  // namespace halfstep::test
