#pragma once

#include <functional>
#include <vector>

#include "halfstep/options.hpp"

namespace halfstep {

/// Hooke and Jeeves's pattern search over the options of training. From the best so far, it steps along each
/// axis for as long as that helps. It then repeats the whole round's move, which follows a valley between
/// options that help only together, and halves the step once nothing helps.
class Compass {
 public:
  enum class Outcome : std::uint8_t { kBest, kWorse, kNoMore };
  using Attempt = std::function<Outcome(const TrainOptions&)>;

  /// `first` is resolved, and has been tried.
  Compass(const TrainOptions& first, int most_factors, bool with_features, Attempt attempt);

  void run();

 private:
  enum class Knob : std::uint8_t {
    kRegularization,
    kAlpha,
    kFactors,
    kItemPower,
    kUserPower,
    kFeatureRegularization
  };

  /// Whether they are the best so far.
  bool try_out(const TrainOptions& options);
  bool climb(Knob knob, double steps);
  void repeat_move(const TrainOptions& from);
  [[nodiscard]] TrainOptions turned(TrainOptions options, Knob knob, double steps) const;
  /// In steps: doublings, fifths of a power, or for the features' regularization two doublings.
  static double place_of(const TrainOptions& options, Knob knob);

  TrainOptions best_;
  int most_factors_;
  Attempt attempt_;
  std::vector<Knob> knobs_;
  std::vector<TrainOptions> tried_;
  bool ended_ = false;
};

}  // namespace halfstep
