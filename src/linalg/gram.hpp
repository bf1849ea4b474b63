#pragma once

#include "comm/communicator.hpp"
#include "device/backend.hpp"

namespace halfstep {

/// Y'Y over the rows of all ranks, to the same bytes however they are divided among ranks and calls.
/// Each factor is rounded to a whole multiple of one unit, and those are multiplied and added exactly.
/// The unit is 2^-23 of `largest`, or 2^-15 in mixed precision, where a table keeps only 11 bits.
class Gram {
 public:
  /// No factor on any rank is larger in size than `largest`.
  Gram(int factors, float largest, Precision precision);

  void add(Backend& backend, const Rows& rows);
  /// factors x factors. Every rank calls it.
  Array<double> total(Communicator& ranks) &&;

 private:
  Offset factors_;
  float scale_;
  Precision precision_;
  /// Empty until rows are added.
  Array<WideSum> triangle_;
};

}  // namespace halfstep
