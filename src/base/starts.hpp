#pragma once

#include <numeric>
#include <vector>

#include "base/parallel.hpp"

namespace halfstep {

/// Where each of `parts` parts starts when they are laid end to end, and last where they all end.
/// `size_of(part)` is called on all threads, once for each part.
template <class SizeOf>
std::vector<Offset> starts_of(Offset parts, const SizeOf& size_of) {
  std::vector<Offset> starts(parts + 1);
  parallel_for(parts, 1, [&](Offset part) { starts[part + 1] = static_cast<Offset>(size_of(part)); });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

/// Cuts [0, count) into blocks of one length, for work that passes over the same parts twice.
class Blocks {
 public:
  explicit Blocks(Offset count, Offset length = kEntryBlock) : count_(count), length_(length) {}

  [[nodiscard]] Offset size() const { return ceil_div(count_, length_); }
  [[nodiscard]] Offset begin(Offset block) const { return block * length_; }
  [[nodiscard]] Offset end(Offset block) const { return std::min(count_, begin(block + 1)); }

 private:
  Offset count_;
  Offset length_;
};

}  // namespace halfstep
