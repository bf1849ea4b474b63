#include "als/objective.hpp"

#include <numbers>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"

namespace halfstep {

TrainOptions resolve_feedback(TrainOptions options, ValueKind values) {
  validate(options);
  const Feedback feedback =
      options.feedback.value_or(values == ValueKind::kRating ? Feedback::kExplicit : Feedback::kImplicit);
  const bool implicit = feedback == Feedback::kImplicit;
  if (!implicit && values == ValueKind::kNone)
    refuse("--feedback explicit needs ratings, and the data has no value column");
  if (!implicit && (options.alpha || options.confidence != Confidence::kLog)) {
    refuse("--alpha and --confidence weigh implicit feedback, and this is explicit; add --feedback implicit");
  }
  options.feedback = feedback;
  options.regularization = options.regularization.value_or(implicit ? 0.05 : 0.08);
  options.duplicates = options.duplicates.value_or(implicit ? Duplicates::kSum : Duplicates::kMean);
  options.bias = options.bias && !implicit;
  return options;
}

MergeRules merge_rules(const TrainOptions& resolved) {
  return {resolved.duplicates.value(), resolved.feedback == Feedback::kImplicit};
}

Objective::Objective(const TrainOptions& resolved, double mean_value)
    : feedback(resolved.feedback.value()),
      confidence(resolved.confidence),
      ridge(resolved.ridge),
      alpha(resolved.alpha.value_or(0)),
      regularization(resolved.regularization.value()),
      biased(resolved.bias),
      mean(biased ? mean_value : 0) {}

float Objective::strength(float value) const {
  if (confidence == Confidence::kBinary) return 1;
  const float size = std::abs(value);
  if (confidence != Confidence::kLog) return size;
  // log2f is the faster, but 1 + size would lose a small size.
  return size >= 1 ? std::log2(1 + size) : std::log1p(size) * std::numbers::log2e_v<float>;
}

float Objective::coefficient(float value) const {
  if (!implicit()) return static_cast<float>(value - mean);
  return std::copysign(static_cast<float>(alpha * strength(value) + (confidence == Confidence::kRaw ? 0 : 1)),
                       value);
}

RowTerms Objective::row_terms(Offset count, double magnitude, Index columns) const {
  const auto entries = static_cast<double>(count);
  const double observed = implicit() ? magnitude : entries;
  const double absent = implicit() ? columns - entries : 0;
  double scale = 1;
  switch (ridge) {
    case Ridge::kWeighted: scale = observed; break;
    case Ridge::kCount: scale = entries; break;
    case Ridge::kTotal: scale = observed + absent; break;
    case Ridge::kPlain: break;
  }
  return {static_cast<float>(regularization * scale), static_cast<float>((observed + absent) / columns)};
}

double default_alpha(Communicator& ranks, const Ratings& ratings, const Objective& objective) {
  const auto entries = static_cast<double>(ratings.summary.entries);
  const double density = entries / ratings.users.size() / ratings.items.size();
  const auto own = parallel_sum<ExactSum<double>>(ratings.values.size(), kEntryBlock, [&](std::size_t i) {
    return objective.strength(ratings.values[i]);
  });
  const double wanted = 0.7 / std::sqrt(density) + (objective.confidence == Confidence::kRaw ? 1 : 0);
  return wanted * entries / sum_values(ranks, own).value();
}

}  // namespace halfstep
