#include "query/evaluate.hpp"

#include <fmt/format.h>

#include <memory>

#include "query/comparison.hpp"
#include "query/evaluator.hpp"

namespace halfstep {

Evaluation evaluate_shares(Context& context, Communicator& ranks, const Model& share,
                           const Interactions& test, const EvaluationOptions& options) {
  Evaluation result = Evaluator(ranks, share, test, options).evaluate(context);
  if (options.against == nullptr) return result;
  const std::vector<Comparison> comparisons = compare_models(context, ranks, share, test, options);
  for (std::size_t i = 0; i < comparisons.size(); ++i) result.at[i].comparison = comparisons[i];
  return result;
}

Evaluation evaluate(Context& context, const Model& model, const Interactions& test,
                    const EvaluationOptions& options) {
  const ThreadScope threads(context.threads());
  const std::shared_ptr<Communicator> alone = single_rank();
  return evaluate_shares(context, *alone, model, test, options);
}

Evaluation evaluate(Context& context, const Model& model, const Interactions& test, int k) {
  return evaluate(context, model, test, EvaluationOptions{.k = {k}});
}

std::vector<std::string> Evaluation::warnings(std::string_view data) const {
  std::vector<std::string> texts;
  if (const Offset trained = seen_rows - ruled_out_rows; trained > 0) {
    texts.push_back(fmt::format(
        "the model was trained on the pairs of {} of the {} rows, so they cannot be listed and are "
        "left out of the ranking{}. If people come back to the same items, add --keep-seen",
        trained, data, model.rmse ? ", though not of the errors" : ""));
  }
  if (ruled_out_rows > 0) {
    texts.push_back(
        fmt::format("--allow or --block rules out the items of {} of the {} rows, which are left out",
                    ruled_out_rows, data));
  }
  if (unwanted_rows > 0)
    texts.push_back(
        fmt::format("{} of the {} rows have a value of 0 or less, and are left out", unwanted_rows, data));
  if (users == 0) {
    texts.push_back(fmt::format(
        "the {} data has nothing to rank for any user of the model, so every metric of the lists is 0",
        data));
  } else if (!at.empty() && at[0].comparison && at[0].comparison->users < users) {
    texts.push_back(
        fmt::format("the models are compared on {} of the {} users: the other lacks the rest, or cannot be "
                    "scored on any of their rows",
                    at[0].comparison->users, users));
  }
  return texts;
}

}  // namespace halfstep
