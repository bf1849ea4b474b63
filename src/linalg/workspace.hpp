#pragma once

#include <vector>

#include "halfstep/matrix.hpp"

namespace halfstep {

/// Owns an algorithm's matrices. Without a context it only counts,
/// so the code that allocates also answers how much it would.
template <class T>
class Workspace {
 public:
  Workspace() = default;
  explicit Workspace(Context& context) : context_(&context) {}

  View<T> take(Offset rows, Offset columns) {
    bytes_ += rows * columns * sizeof(T);
    if (context_ == nullptr) return {nullptr, rows, columns};
    return matrices_.emplace_back(*context_, rows, columns);
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  Context* context_ = nullptr;
  std::vector<Matrix<T>> matrices_;
  std::size_t bytes_ = 0;
};

}  // namespace halfstep
