#pragma once

#include "comm/communicator.hpp"
#include "device/backend.hpp"

namespace halfstep {

/// Y'Y over the rows of all ranks, to the same bytes however they are divided among ranks and calls.
/// Each factor is rounded to a whole multiple of one unit, and those are multiplied and added exactly.
/// The unit is 2^-23 of `largest`, or 2^-15 in mixed precision, where a table keeps only 11 bits.
class Gram {
 public:
  Gram(Backend& backend, int factors, Precision precision);

  /// Makes the sum 0. No factor that any rank adds to it is larger in size than `largest`.
  void start(float largest);
  void add(const Rows& rows) { backend_.add_gram(rows, scale_, precision_, triangle_.data()); }
  /// Adds the other ranks' sums. Every rank calls it, once.
  void finish(Communicator& ranks);

  /// Into the corner of a square on the device, whose other cells become 0.
  template <class T>
  void write_to(View<T> square) const;
  /// factors x factors.
  [[nodiscard]] Array<double> download() const;

 private:
  Backend& backend_;
  Offset factors_;
  Precision precision_;
  float scale_ = 1;
  Buffer<WideSum> triangle_;
  /// On their way between ranks. New pages for each half-step would cost more than filling them.
  Array<std::int64_t> on_host_;
};

}  // namespace halfstep
