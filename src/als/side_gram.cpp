#include "als/side_gram.hpp"

#include <cmath>

namespace halfstep {

float SideGram::bound() const {
  return std::ldexp(1.0F, std::ilogb(std::max(side_.summary.largest.factor, 0x1p-100F)) + 1);
}

void SideGram::add_early(const Rows& batch, float largest_factor) {
  if (!early_) {
    early_ = Early{bound()};
    gram_.start(bound());
  }
  if (largest_factor >= early_->bound) return;
  gram_.add(batch);
  early_->rows += batch.count;
}

const Gram& SideGram::total(Communicator& ranks) {
  const std::optional<Early> early = std::exchange(early_, std::nullopt);
  if (!early || early->bound != bound() || early->rows != side_.rows().count) {
    gram_.start(bound());
    gram_.add(side_.rows());
  }
  gram_.finish(ranks);
  return gram_;
}

}  // namespace halfstep
