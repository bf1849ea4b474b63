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

void Validation::forget() {
  for (Side* side : {&own_.users, &own_.items}) side->factors = Array<float>();
}

void Validation::take_items(const Side& run) {
  own_.items.factors = Array<float>();
  own_.items.factors = concatenate_on_all(context_.communicator(), run.factors);
  own_.items.bias = concatenate_on_all(context_.communicator(), run.bias);
}

Metrics Validation::measure(Side users, const Side& items, int factors) {
  own_.options.factors = factors;
  own_.users.factors = std::move(users.factors);
  own_.users.bias = std::move(users.bias);
  return measure(items);
}

Metrics Validation::measure(const Side& items) {
  take_items(items);
  return evaluator_->of_model(context_);
}

Evaluation Validation::evaluate(const ModelPart& part) {
  forget();
  own_.users.factors = part.users.factors;
  own_.users.bias = part.users.bias;
  return evaluate(part.items);
}

Evaluation Validation::evaluate(const Side& items) {
  take_items(items);
  return evaluator_->evaluate(context_);
}

}  // namespace halfstep
