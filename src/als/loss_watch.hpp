#pragma once

#include <optional>
#include <string>

#include "als/objective.hpp"

namespace halfstep {

/// Every step of CG lowers its row's loss, so the whole loss can rise only by rounding.
/// A greater rise means that the arithmetic has failed. Every rank comes to the same.
class LossWatch {
 public:
  LossWatch(const Shards& shards, const TrainOptions& resolved);

  /// Takes the losses of one run in turn, and returns a warning for the first that rises too far.
  /// Those of a run that is resumed do not count: it may have had another precision.
  [[nodiscard]] std::optional<std::string> check(int iteration, double loss);

 private:
  /// No less than the loss of a model that is all 0. A loss is summed as its distance from that.
  double scale_;
  /// The share of that which is put down to rounding.
  double tolerance_;
  std::optional<double> least_;
  bool warned_ = false;
};

}  // namespace halfstep
