#include "job/compass.hpp"

#include <algorithm>
#include <cmath>

namespace halfstep {
namespace {

constexpr double kPowerStep = 0.2;

/// The powers hardly help one at a time. Together, these were ahead of the defaults on four public data sets.
TrainOptions with_usual_powers(TrainOptions options) {
  options.user_power = 0.4;
  options.item_power = 0.2;
  options.regularization = options.regularization.value() * 1.2;
  options.alpha = options.alpha.value() * 5 / 7;
  return options;
}

}  // namespace

Compass::Compass(const TrainOptions& first, int most_factors, bool with_features, Attempt attempt)
    : best_(first), most_factors_(most_factors), attempt_(std::move(attempt)), tried_{first} {
  using enum Knob;
  knobs_ = {kRegularization, kFactors};
  if (first.feedback == Feedback::kImplicit)
    knobs_ = {kFactors, kRegularization, kAlpha, kItemPower, kUserPower};
  if (with_features) knobs_.push_back(kFeatureRegularization);
}

void Compass::run() {
  if (best_.feedback == Feedback::kImplicit && best_.user_power == 0 && best_.item_power == 0)
    try_out(with_usual_powers(best_));
  for (double steps = 1; steps > 0.01 && !ended_;) {
    const TrainOptions before = best_;
    int helped = 0;
    for (const Knob knob : knobs_) helped += climb(knob, steps) || climb(knob, -steps) ? 1 : 0;
    if (helped > 1) repeat_move(before);
    if (helped == 0) steps /= 2;
  }
}

bool Compass::try_out(const TrainOptions& options) {
  const auto is_same = [&](const TrainOptions& other) {
    return std::ranges::all_of(
        knobs_, [&](Knob knob) { return std::abs(place_of(options, knob) - place_of(other, knob)) < 1e-6; });
  };
  if (ended_ || std::ranges::any_of(tried_, is_same)) return false;
  tried_.push_back(options);
  const Outcome outcome = attempt_(options);
  ended_ = outcome == Outcome::kNoMore;
  if (outcome == Outcome::kBest) best_ = options;
  return outcome == Outcome::kBest;
}

bool Compass::climb(Knob knob, double steps) {
  bool helped = false;
  while (try_out(turned(best_, knob, steps))) helped = true;
  return helped;
}

void Compass::repeat_move(const TrainOptions& from) {
  TrainOptions further = best_;
  for (const Knob knob : knobs_) {
    if (knob != Knob::kFactors) further = turned(further, knob, place_of(best_, knob) - place_of(from, knob));
  }
  try_out(further);
}

double Compass::place_of(const TrainOptions& options, Knob knob) {
  switch (knob) {
    case Knob::kRegularization: return std::log2(options.regularization.value());
    case Knob::kAlpha: return std::log2(options.alpha.value());
    case Knob::kFactors: return std::log2(options.factors);
    case Knob::kItemPower: return options.item_power / kPowerStep;
    case Knob::kUserPower: return options.user_power / kPowerStep;
    case Knob::kFeatureRegularization: return std::log2(options.feature_regularization) / 2;
  }
  return 0;
}

TrainOptions Compass::turned(TrainOptions options, Knob knob, double steps) const {
  const auto scaled = [&](double value, double unit) {
    return std::clamp(value * std::exp2(steps), 1e-12 * unit, 1e9 * unit);
  };
  // Rounded, so that steps which cancel give 0 again.
  const auto shifted = [&](double power) {
    return std::clamp(std::round((power + steps * kPowerStep) * 1e6) / 1e6, 0.0, 1.0);
  };
  switch (knob) {
    case Knob::kRegularization:
      options.regularization = scaled(options.regularization.value(), options.rating_scale.value_or(1));
      break;
    case Knob::kAlpha: options.alpha = scaled(options.alpha.value(), 1); break;
    case Knob::kItemPower: options.item_power = shifted(options.item_power); break;
    case Knob::kUserPower: options.user_power = shifted(options.user_power); break;
    case Knob::kFeatureRegularization:
      options.feature_regularization =
          std::clamp(options.feature_regularization * std::exp2(2 * steps), 1e-2, 1e6);
      break;
    case Knob::kFactors:
      // They move by whole doublings alone: they change the cost more than the quality.
      if (const int factors = steps > 0 ? options.factors * 2 : options.factors / 2;
          factors >= 1 && factors <= most_factors_)
        options.factors = factors;
      break;
  }
  return options;
}

}  // namespace halfstep
