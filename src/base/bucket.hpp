#pragma once

#include <vector>

#include "base/parallel.hpp"

namespace halfstep {

/// A parallel counting sort in two steps: count the elements of each bucket, then move them there, in order.
/// `bucket_of(i)` gives element i's bucket.
template <class BucketOf>
class Buckets {
 public:
  Buckets(Offset elements, Index buckets, BucketOf bucket_of)
      : elements_(elements), bucket_of_(bucket_of), offsets_(Offset{buckets} + 1, 0) {
    // A slice has a counter for every bucket, so there are no more slices than the elements can pay for.
    const Offset slices =
        std::clamp<Offset>(elements / (Offset{buckets} + kRowBlock), 1, omp_get_max_threads());
    slice_ = std::max<Offset>(1, ceil_div(elements, slices));
    cursors_.resize(ceil_div(elements, slice_));
    parallel_blocks(elements, slice_, [&](Offset begin, Offset end) {
      Array<Offset>& counts = cursors_[begin / slice_];
      counts.assign(buckets, 0);
      for (Offset i = begin; i < end; ++i) ++counts[bucket_of_(i)];
    });
    Offset next = 0;
    for (Index bucket = 0; bucket < buckets; ++bucket) {
      for (Array<Offset>& cursor : cursors_) next += std::exchange(cursor[bucket], next);
      offsets_[bucket + 1] = next;
    }
  }

  /// Bucket b is [offsets()[b], offsets()[b + 1]).
  [[nodiscard]] const Array<Offset>& offsets() const { return offsets_; }

  /// Calls move(i, place) for every element. Call it once.
  template <class Move>
  void fill(const Move& move) {
    parallel_blocks(elements_, slice_, [&](Offset begin, Offset end) {
      Array<Offset>& cursor = cursors_[begin / slice_];
      for (Offset i = begin; i < end; ++i) move(i, cursor[bucket_of_(i)]++);
    });
  }

 private:
  Offset elements_;
  BucketOf bucket_of_;
  Array<Offset> offsets_;
  Offset slice_;
  std::vector<Array<Offset>> cursors_;
};

}  // namespace halfstep
