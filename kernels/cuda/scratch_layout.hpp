#pragma once

#include <cstddef>

#include "base/portable.hpp"

namespace halfstep::cuda {

/// Places arrays one after another, each aligned as cudaMalloc would align it.
/// One function that takes them serves both to measure the room that they need, and to place them in it.
class ScratchLayout {
 public:
  explicit ScratchLayout(std::byte* start) : start_(start) {}

  /// Calls lay_out(layout), whose arrays are all null.
  template <class LayOut>
  static std::size_t measure(const LayOut& lay_out) {
    ScratchLayout nowhere(nullptr);
    lay_out(nowhere);
    return nowhere.bytes_;
  }

  template <class T>
  T* take(std::size_t count) {
    constexpr std::size_t kAlignment = 256;
    T* array = start_ != nullptr ? reinterpret_cast<T*>(start_ + bytes_) : nullptr;
    bytes_ += round_up(count * sizeof(T), kAlignment);
    return array;
  }

 private:
  std::byte* start_;
  std::size_t bytes_ = 0;
};

}  // namespace halfstep::cuda
