#include "job/validation.hpp"

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "data/ratings.hpp"

namespace halfstep {

Validation::Validation(Context& context, const ModelPart& part, Interactions test,
                       const EvaluationOptions& options)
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
  const Evaluation& counts = evaluator_.emplace(ranks, own_, test_, options).counts();
  collectively(ranks, [&] {
    if (counts.users == 0 && counts.seen_rows == 0)
      refuse("the validation data has nothing to score for any user of the training data");
  });
}

void Validation::announce(const Metrics& baseline, const TrainObserver& observer) const {
  Evaluation counts = evaluator_->counts();
  counts.model = baseline;
  observer.on_note(fmt::format(
      "validating on {} users, where the baseline has {}. Rows of unknown users: {}; of unknown items: {}",
      counts.users, baseline.summary(), counts.unknown_user_rows, counts.unknown_item_rows));
  for (const std::string& warning : counts.warnings("validation")) observer.on_warning(warning);
}

void Validation::take_factors(Side users, Side items) {
  Communicator& ranks = context_.communicator();
  own_.users.factors = std::move(users.factors);
  own_.users.bias = std::move(users.bias);
  own_.items.factors = concatenate_on_all(ranks, std::move(items.factors));
  own_.items.bias = concatenate_on_all(ranks, std::move(items.bias));
}

Metrics Validation::measure(const Als& als) {
  // The trials of a search differ in this.
  own_.options.factors = als.factors(Axis::kUsers).rows().factors;
  Side users = als.factors(Axis::kUsers).collect(context_.communicator());
  take_factors(std::move(users), als.factors(Axis::kItems).collect(context_.communicator()));
  return evaluator_->of_model(context_);
}

Evaluation Validation::evaluate(const ModelPart& part) {
  own_.users.factors = Array<float>();  // or the last copy would be held beside the new one
  take_factors({{}, part.users.factors, part.users.bias}, {{}, part.items.factors, part.items.bias});
  return evaluate();
}

}  // namespace halfstep
