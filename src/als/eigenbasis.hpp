#pragma once

#include "comm/communicator.hpp"
#include "device/backend.hpp"

namespace halfstep {

/// What becomes of the directions that a side's factors lack, as they do if it has fewer rows than factors.
/// Exact solutions have no part in them, but a table holds its rounding there, which a row fits unless its
/// ridge forbids. The other side then fits that part, and so it grows with every half-step.
enum class Lacking : std::uint8_t { kLeftToRidge, kDropped };

/// The eigenvectors Q and the eigenvalues of a side's Gram matrix G = Y'Y, on the device.
///
/// Implicit feedback is solved in this basis, where G is diagonal: Y Q and X Q go in, and the solutions are
/// turned back, so that the stored factors keep one basis from start to end.
class Eigenbasis {
 public:
  Eigenbasis(Backend& backend, int stride, Precision precision);

  /// Of a Gram matrix of size x size. Every rank calls it, and gets the same.
  void find(Communicator& ranks, std::span<const double> gram, int size, Lacking lacking);

  /// Q and its transpose, stride x stride. A dropped direction's eigenvector is 0.
  [[nodiscard]] const float* into() const { return matrices_.data(); }
  [[nodiscard]] const float* back() const { return matrices_.data() + matrices_.size() / 2; }
  /// As in RowProblem.
  [[nodiscard]] const float* spectrum() const { return spectrum_.data(); }
  [[nodiscard]] float least_eigenvalue() const { return least_eigenvalue_; }

 private:
  void upload_vectors(std::span<const float> vectors, Offset size);
  void upload_values(std::vector<float> values);

  Backend& backend_;
  Precision precision_;
  Buffer<float> matrices_;
  Buffer<float> spectrum_;
  float least_eigenvalue_ = 0;
};

}  // namespace halfstep
