#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "halfstep/array.hpp"

namespace halfstep {

/// Cuts many modest arrays from a few large slabs. Those get huge pages, and go back to the system when their
/// last array is dropped; arrays from malloc would do neither. Several threads may take at once.
class Slabs {
 public:
  /// `count` unset elements of plain data. They may outlive this object.
  template <class T>
  std::shared_ptr<T[]> take(std::size_t count) {
    return std::static_pointer_cast<T[]>(take_bytes(count * sizeof(T)));
  }

 private:
  std::shared_ptr<void> take_bytes(std::size_t bytes);

  std::mutex lock_;
  std::shared_ptr<Array<std::byte>> slab_ = std::make_shared<Array<std::byte>>();
  std::size_t used_ = 0;
};

}  // namespace halfstep
