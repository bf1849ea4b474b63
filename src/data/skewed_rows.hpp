#pragma once

#include <cstdint>

#include "halfstep/generate.hpp"

namespace halfstep {

/// Draws rows in proportion to capped log-normal weights.
class SkewedRows {
 public:
  SkewedRows(Index rows, Offset entries, const Skew& skew, std::uint64_t key);

  Index operator()(std::uint64_t bits) const;

 private:
  /// The running sum of the weights, scaled to end at the number of rows.
  Array<double> ends_;
  /// The first row that ends after each whole number.
  Array<Index> guide_;
};

}  // namespace halfstep
