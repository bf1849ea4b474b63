#include "als/objective.hpp"

#include <numbers>

#include "base/fail.hpp"
#include "data/shard.hpp"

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
  if (!implicit && options.weighs_by_degree()) {
    refuse(
        "--user-power, --item-power and --popularity-power weigh implicit feedback, and this is explicit; "
        "add --feedback implicit");
  }
  options.feedback = feedback;
  options.regularization = options.regularization.value_or(implicit ? 0.05 : kExplicitRegularization);
  options.duplicates = options.duplicates.value_or(implicit ? Duplicates::kSum : Duplicates::kMean);
  options.bias = options.bias && !implicit;
  if (implicit) options.rating_scale.reset();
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
      rating_scale(resolved.rating_scale.value_or(1)),
      biased(resolved.bias),
      mean(biased ? mean_value : 0) {}

float Objective::stretch() const { return static_cast<float>(std::sqrt(rating_scale)); }

float Objective::encode(float value) const {
  if (!implicit()) return static_cast<float>(value - mean);
  if (confidence == Confidence::kBinary) return std::copysign(1.0F, value);
  if (confidence != Confidence::kLog) return value;
  // log2f is the faster, but 1 + size would lose a small size.
  const float size = std::abs(value);
  if (size == 1) return value;  // as nearly all of a log's are
  return std::copysign(size >= 1 ? std::log2(1 + size) : std::log1p(size) * std::numbers::log2e_v<float>,
                       value);
}

Weighting Objective::weighting() const {
  if (!implicit()) return {};
  return {static_cast<float>(alpha), confidence == Confidence::kRaw ? 0.0F : 1.0F};
}

float Objective::largest_coefficient(float largest_value) const {
  const float largest = weighting()(largest_value);
  if (!(largest <= kLargestValue * 1e3))
    refuse("a confidence of {:g} is beyond float32's reach; lower --alpha, or use --confidence log", largest);
  return largest;
}

RowTerms Objective::row_terms(Offset count, double magnitude, Index columns) const {
  const auto entries = static_cast<double>(count);
  const double observed = implicit() ? alpha * magnitude + weighting().base * entries : entries;
  const double absent = implicit() ? columns - entries : 0;
  double scale = 1;
  switch (ridge) {
    case Ridge::kWeighted: scale = observed; break;
    case Ridge::kCount: scale = entries; break;
    case Ridge::kTotal: scale = observed + absent; break;
    case Ridge::kPlain: break;
  }
  return {static_cast<float>(regularization / rating_scale * scale),
          static_cast<float>((observed + absent) / columns)};
}

Storage storage_for(const TrainOptions& options, Device device) {
  const bool mixed =
      device == Device::kCuda && options.precision == Precision::kMixed && options.solver == Solver::kCg;
  return mixed ? Storage::kFloat16 : Storage::kFloat32;
}

TrainOptions resolve_weights(TrainOptions resolved, const Shards& shards, Device device) {
  const bool implicit = resolved.feedback == Feedback::kImplicit;
  if (implicit && !resolved.alpha) {
    // The mean of c - 1 becomes 0.7 / sqrt(density).
    const double density = static_cast<double>(shards.entries) / shards.items.columns / shards.users.columns;
    const double wanted = 0.7 / std::sqrt(density) + (resolved.confidence == Confidence::kRaw ? 1 : 0);
    resolved.alpha = wanted / shards.mean_magnitude;
  }
  const float largest = Objective(resolved, 0).largest_coefficient(shards.largest_value);
  if (storage_for(resolved, device) == Storage::kFloat32 || (implicit && largest > kLargestMixedConfidence))
    resolved.precision = Precision::kFp32;
  return resolved;
}

}  // namespace halfstep
