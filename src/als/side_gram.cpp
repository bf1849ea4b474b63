#include "als/side_gram.hpp"

#include <cmath>

namespace halfstep {

float SideGram::bound() const {
  return std::ldexp(1.0F, std::ilogb(std::max(side_.summary.largest.factor, 0x1p-100F)) + 1);
}

void SideGram::add_early(const Rows& batch, float largest_factor) {
  if (!early_) early_ = Early{bound(), Gram(batch.factors, bound(), precision_)};
  if (largest_factor >= early_->bound) return;
  early_->gram.add(backend_, batch);
  early_->rows += batch.count;
}

Array<double> SideGram::total(Communicator& ranks) {
  std::optional<Early> early = std::exchange(early_, std::nullopt);
  if (early && early->bound == bound() && early->rows == side_.rows().count)
    return std::move(early->gram).total(ranks);
  Gram gram(side_.rows().factors, bound(), precision_);
  gram.add(backend_, side_.rows());
  return std::move(gram).total(ranks);
}

}  // namespace halfstep
