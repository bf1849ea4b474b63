#include "job/validation.hpp"

#include "base/fail.hpp"
#include "data/sharding.hpp"

namespace halfstep {

Validation::Validation(Context& context, const ModelPart& part, Index first_user, Interactions test, int k)
    : context_(context), cuts_(gather_values(context.communicator(), first_user)), test_(std::move(test)) {
  Communicator& ranks = context.communicator();
  cuts_.push_back(part.users.ids.size());
  const Index end = cuts_[ranks.rank() + 1];
  own_.options = part.options;
  own_.mean = part.mean;
  own_.data = part.data;
  own_.users.ids = part.users.ids.slice(first_user, end);
  own_.items.ids = part.items.ids;
  own_.seen_items = part.seen_items;
  for (Index user = first_user; user <= end; ++user)
    own_.seen_offsets.push_back(part.seen_offsets[user] - part.seen_offsets[first_user]);

  agree_on_ids(ranks, test_);
  const std::vector<Index> rows = test_.users.rows_in(part.users.ids);
  test_.entries = send_to_owners(ranks, std::move(test_.entries), [&](const Entry& entry) {
    return std::ranges::upper_bound(cuts_, std::max(rows[entry.user], 0)) - cuts_.begin() - 1;
  });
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
  Side users = als.factors(Axis::kUsers).collect(ranks, cuts_);
  Side items = als.factors(Axis::kItems).collect(ranks);
  own_.users.factors = std::move(users.factors);
  own_.users.bias = std::move(users.bias);
  own_.items.factors = concatenate_on_all(ranks, std::move(items.factors));
  own_.items.bias = concatenate_on_all(ranks, std::move(items.bias));
  return evaluator_->of_model(context_);
}

}  // namespace halfstep
