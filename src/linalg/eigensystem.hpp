#pragma once

#include "device/backend.hpp"

namespace halfstep {

/// A device's rows in the host's memory, without their padding.
inline Array<float> download_packed(Backend& backend, const Rows& rows) {
  Array<float> packed(Offset{rows.count} * rows.factors);
  const std::size_t row_bytes = rows.factors * sizeof(float);
  backend.copy_rows({packed.data(), row_bytes}, {rows.data, rows.stride * sizeof(float)}, row_bytes,
                    rows.count);
  backend.wait();
  return packed;
}

/// G = sum over j of values[j] v_j v_j', where v_j is row j of `vectors`.
struct Eigensystem {
  /// Backend::diagonalize() of a matrix in the host's memory.
  Eigensystem(Backend& backend, std::span<const double> matrix, int size, Precision precision) {
    const Buffer<double> square(backend, matrix);
    const Buffer<float> padded(backend, Offset{size} * stride_for(size));
    const Rows rows{padded.data(), size, size, stride_for(size)};
    values = backend.diagonalize({square.data(), size, size}, precision, rows);
    vectors = download_packed(backend, rows);
  }

  std::vector<float> values;
  Array<float> vectors;
};

}  // namespace halfstep
