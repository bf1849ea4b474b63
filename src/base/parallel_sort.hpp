#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/bucket.hpp"
#include "base/random.hpp"

namespace halfstep {

/// A sample sort by operator<, on all threads, with room for a second copy of the elements.
/// They are plain data. Equal ones end in no certain order, and many of them leave threads idle.
template <class T>
void parallel_sort(Array<T>& elements) {
  // A bucket is sorted within a core's cache, unless that would take more buckets than a pass can fill at
  // speed.
  constexpr Offset kBucketSize = 1 << 13;
  constexpr Offset kMostBuckets = 1 << 10;
  constexpr Offset kSamplesPerBucket = 16;
  const Offset count = std::ssize(elements);
  const Offset buckets = std::min(count / kBucketSize, kMostBuckets);
  if (buckets < 2) return std::sort(elements.begin(), elements.end());

  std::vector<T> sample(buckets * kSamplesPerBucket);
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = elements[draw(0, i) % elements.size()];
  std::sort(sample.begin(), sample.end());
  std::vector<T> splitters;
  for (Offset bucket = 1; bucket < buckets; ++bucket) splitters.push_back(sample[bucket * kSamplesPerBucket]);

  Array<std::uint16_t> bucket_of(count);
  parallel_for(count, kEntryBlock, [&](Offset i) {
    bucket_of[i] = std::upper_bound(splitters.begin(), splitters.end(), elements[i]) - splitters.begin();
  });
  Buckets dealt(count, static_cast<Index>(buckets), [&](Offset i) { return bucket_of[i]; });
  Array<T> sorted(count);
  dealt.fill([&](Offset i, Offset place) { sorted[place] = elements[i]; });
  elements = std::move(sorted);
  parallel_for(buckets, 1, [&](Offset bucket) {
    std::sort(elements.begin() + dealt.offsets()[bucket], elements.begin() + dealt.offsets()[bucket + 1]);
  });
}

}  // namespace halfstep
