#include "als/loss_watch.hpp"

#include <fmt/format.h>

#include "data/shard.hpp"

namespace halfstep {
namespace {

/// The sum of the confidences, or a bound on that of the squared targets.
double loss_at_zero(const Shards& shards, const Objective& objective) {
  const double mean = objective.implicit()
                          ? objective.alpha * shards.mean_magnitude + objective.weighting().base
                          : shards.mean_magnitude * shards.largest_value;
  return mean * static_cast<double>(shards.entries);
}

}  // namespace

// Each tolerance is a hundred times the rounding that docs/objectives.md gives for the loss.
LossWatch::LossWatch(const Shards& shards, const TrainOptions& resolved)
    : scale_(loss_at_zero(shards, Objective(resolved, 0))),
      tolerance_(resolved.precision == Precision::kMixed ? 1e-2 : 1e-4) {}

std::optional<std::string> LossWatch::check(int iteration, double loss) {
  // From the least so far, so that small rises add up.
  const double least = *(least_ = std::min(loss, least_.value_or(loss)));
  if (warned_ || loss - least <= tolerance_ * std::max(scale_, least)) return std::nullopt;
  warned_ = true;
  return fmt::format(
      "the loss has risen from {:.6g} to {:.6g} in iteration {}, which is more than rounding: the rows' "
      "systems are too ill-conditioned for this precision. Raise --regularization or --cg-tolerance",
      least, loss, iteration);
}

}  // namespace halfstep
