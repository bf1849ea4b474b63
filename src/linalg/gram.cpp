#include "linalg/gram.hpp"

#include "linalg/shapes.hpp"

namespace halfstep {

Gram::Gram(Backend& backend, int factors, Precision precision)
    : backend_(backend),
      factors_(factors),
      precision_(precision),
      triangle_(backend, triangle_index(factors, 0)) {}

void Gram::start(float largest) {
  scale_ = gram_range(precision_) / std::max(largest, 0x1p-100F);
  triangle_.zero();
}

void Gram::finish(Communicator& ranks) {
  if (ranks.size() == 1) return;
  on_host_.resize(triangle_.bytes() / sizeof(std::int64_t));
  backend_.download(on_host_.data(), triangle_.data(), triangle_.bytes());
  ranks.all_reduce(on_host_);
  backend_.upload(triangle_.data(), on_host_.data(), triangle_.bytes());
}

template <class T>
void Gram::write_to(View<T> square) const {
  map_cells(backend_.matrices<T>(), extent_of(square),
            cell::Unfold<T>{triangle_.data(), factors_, 1 / (double{scale_} * scale_), square});
}

template void Gram::write_to(View<float>) const;
template void Gram::write_to(View<double>) const;

Array<double> Gram::download() const {
  const Buffer<double> square(backend_, factors_ * factors_);
  write_to<double>({square.data(), factors_, factors_});
  return square.download();
}

}  // namespace halfstep
