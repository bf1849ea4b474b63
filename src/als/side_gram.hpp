#pragma once

#include <optional>

#include "als/factors.hpp"
#include "linalg/gram.hpp"

namespace halfstep {

/// The Gram matrix of a side's factors, which must outlive it.
class SideGram {
 public:
  SideGram(Backend& backend, const Factors& side, Precision precision)
      : side_(side), gram_(backend, side.rows().factors, precision) {}

  /// Takes each batch of a half-step's rows as it is solved, while the side still has its old summary. That
  /// saves total() a pass over them, unless the side's largest factor turns out to have crossed a power of
  /// two.
  void add_early(const Rows& batch, float largest_factor);
  /// Call it when the factors change after that.
  void forget() { early_.reset(); }

  /// Every rank calls it, and gets the same. It holds until the next call of any kind.
  const Gram& total(Communicator& ranks);

 private:
  struct Early {
    float bound;
    Index rows = 0;
  };

  /// The power of two above the factors, which sets the unit that they are rounded to.
  [[nodiscard]] float bound() const;

  const Factors& side_;
  Gram gram_;
  std::optional<Early> early_;
};

}  // namespace halfstep
