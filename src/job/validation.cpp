#include "job/validation.hpp"

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "data/ratings.hpp"

namespace halfstep {

Validation::Validation(Context& context, const ModelPart& part, Interactions test, int k)
    : context_(context), test_(std::move(test)) {
  Communicator& ranks = context.communicator();
  own_.options = part.options;
  own_.mean = part.mean;
  own_.data = part.data;
  own_.users.ids = part.users.ids;
  own_.items.ids = part.items.ids;
  own_.seen_items = part.seen_items;
  own_.seen_offsets = part.seen_offsets;

  deal_users_like(ranks, test_, part.users.ids);
  const Evaluation& counts = evaluator_.emplace(ranks, own_, test_, k).counts();
  collectively(ranks, [&] {
    if (counts.users == 0)
      refuse("the validation data has nothing to score for any user of the training data");
  });
}

Metrics Validation::measure(const Als& als) {
  Communicator& ranks = context_.communicator();
  // The trials of a search differ in this.
  own_.options.factors = als.factors(Axis::kUsers).rows().factors;
  Side users = als.factors(Axis::kUsers).collect(ranks);
  Side items = als.factors(Axis::kItems).collect(ranks);
  own_.users.factors = std::move(users.factors);
  own_.users.bias = std::move(users.bias);
  own_.items.factors = concatenate_on_all(ranks, std::move(items.factors));
  own_.items.bias = concatenate_on_all(ranks, std::move(items.bias));
  return evaluator_->of_model(context_);
}

}  // namespace halfstep
