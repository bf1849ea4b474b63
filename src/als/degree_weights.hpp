#pragma once

// Weights by degree, as docs/objectives.md defines them.

#include <cmath>

#include "data/shard.hpp"

namespace halfstep {

/// (count / mean)^power. A row without entries counts as having one.
inline double degree_to(Offset count, double mean, double power) {
  return std::pow(static_cast<double>(std::max<Offset>(count, 1)) / mean, power);
}

/// Multiplies the factors of a run of the items by their popularity, and keeps them as `unscaled`.
/// `counts` has the run's.
void scale_by_popularity(Side& run, std::span<const Offset> counts, const TrainOptions& options,
                         const Degrees& degrees);

/// Rewrites the strengths of both shards, which must outlive it. Every rank makes every call.
class DegreeWeights {
 public:
  enum class Use : std::uint8_t { kOnce, kAgain };

  /// For other powers than the first, it must keep a copy of the strengths on the host.
  DegreeWeights(Backend& backend, Communicator& ranks, Shards& shards, Use use);

  /// The shards are then the same as if no other powers had come before.
  Degrees apply(const TrainOptions& options);

 private:
  /// A side's lengths by position: bar i has the positions from ends[i - 1] to ends[i].
  struct Bars {
    std::vector<Offset> lengths;
    std::vector<Index> ends;
    double mean = 1;
  };
  struct OfSide {
    Shard& shard;
    Bars bars;
    Array<float> plain_values;
    Array<double> plain_magnitudes;
    double power = 0;
  };

  [[nodiscard]] OfSide side_of(Shard& shard, Use use) const;
  /// Calls visit(row, its plain strengths, weight_of), where weight_of(i) is for the row's i-th entry. With
  /// `writes`, what it leaves in the strengths goes into the shard.
  template <class Visit>
  void each_row(OfSide& own, const OfSide& other, bool writes, const Visit& visit);
  double scale_that_keeps_mean();
  void weigh(double scale);

  Backend& backend_;
  Communicator& ranks_;
  Shards& shards_;
  OfSide users_;
  OfSide items_;
  float plain_largest_;
  double scale_ = 1;
};

}  // namespace halfstep
