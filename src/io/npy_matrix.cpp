// NumPy's .npy of two axes, in any version and order, of little-endian floats, integers or booleans.

#include <cstring>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "io/matrix_formats.hpp"
#include "io/npy.hpp"

namespace halfstep {
namespace {

NpyHead matrix_head(std::string_view bytes) {
  NpyHead head = parse_npy_head(bytes);
  if (head.shape.size() != 2) refuse("it must have 2 axes, and has {}", head.shape.size());
  check_matrix_size(head.shape[0], head.shape[1]);
  return head;
}

template <class T, class Stored>
HostMatrix<T> convert(const NpyHead& head, std::string_view elements) {
  HostMatrix<T> matrix{head.shape[0], head.shape[1], {}};
  const std::size_t cells = matrix.rows * matrix.columns;
  if (elements.size() != cells * sizeof(Stored))
    refuse("it has {} bytes of numbers, and its shape needs {}", elements.size(), cells * sizeof(Stored));
  matrix.values.resize(cells);
  const View<T> in_order = matrix.view().transposed();
  parallel_for(static_cast<Offset>(cells), kEntryBlock, [&](Offset i) {
    Stored value;
    std::memcpy(&value, &elements[i * sizeof(Stored)], sizeof(Stored));
    (head.by_columns ? in_order[i] : matrix.values[i]) = static_cast<T>(value);
  });
  return matrix;
}

}  // namespace

MatrixFile inspect_npy(std::string_view head) {
  const NpyHead found = matrix_head(head);
  return {found.shape[0], found.shape[1], false, found.type == "<f8"};
}

template <class T>
HostMatrix<T> parse_npy(std::string_view bytes) {
  const NpyHead head = matrix_head(bytes);
  return with_npy_type(
      head.type, [&]<class Stored>(Stored) { return convert<T, Stored>(head, bytes.substr(head.start)); });
}

template HostMatrix<float> parse_npy(std::string_view);
template HostMatrix<double> parse_npy(std::string_view);

}  // namespace halfstep
