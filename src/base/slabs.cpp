#include "base/slabs.hpp"

#include <algorithm>

#include "base/portable.hpp"

namespace halfstep {

std::shared_ptr<void> Slabs::take_bytes(std::size_t bytes) {
  // Slabs double in size, so that a little data takes little memory.
  constexpr std::size_t kLargestSlab = std::size_t{64} << 20;
  // Different threads fill neighbouring arrays.
  constexpr std::size_t kCacheLine = 64;
  bytes = round_up(bytes, kCacheLine);

  const std::scoped_lock lock(lock_);
  if (used_ + bytes > slab_->size()) {
    slab_ = std::make_shared<Array<std::byte>>(std::max(bytes, std::min(2 * slab_->size(), kLargestSlab)));
    used_ = 0;
  }
  used_ += bytes;
  return {slab_, slab_->data() + used_ - bytes};
}

}  // namespace halfstep
