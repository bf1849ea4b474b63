// NumPy's .npy of two axes, in any version and order, of little-endian floats, integers or booleans.

#include <charconv>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "io/matrix_formats.hpp"

namespace halfstep {
namespace {

struct NpyHead {
  MatrixFile matrix;
  std::string type;
  bool by_columns = false;
  /// Of the first element.
  std::size_t start = 0;
};

/// What follows a key of the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t at =
      header.find_first_not_of("'\": (", std::min(header.find(key), header.size()) + key.size());
  if (at == std::string_view::npos) refuse("its header has no {}", key);
  return header.substr(at);
}

NpyHead parse_head(std::string_view bytes) {
  constexpr std::size_t kLengthAt = 8;
  if (bytes.size() < kLengthAt + 4) refuse("it is cut short");
  const std::size_t width = bytes[6] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &bytes[kLengthAt], width);
  const std::string_view header = bytes.substr(kLengthAt + width, length);
  if (header.size() < length) refuse("it is cut short");

  std::vector<Offset> shape;
  std::string_view rest = value_of(header, "shape");
  for (Offset size = 0;; shape.push_back(size)) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
    if (error != std::errc()) break;
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(", ", end - rest.data())));
  }
  if (shape.size() != 2) refuse("it must have 2 axes, and has {}", shape.size());
  check_matrix_size(shape[0], shape[1]);
  const std::string_view type = value_of(header, "descr").substr(0, 3);
  return {{shape[0], shape[1], false, type == "<f8"},
          std::string(type),
          value_of(header, "fortran_order").starts_with("True"),
          kLengthAt + width + length};
}

template <class T, class Stored>
HostMatrix<T> convert(const NpyHead& head, std::string_view elements) {
  HostMatrix<T> matrix{head.matrix.rows, head.matrix.columns, {}};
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

MatrixFile inspect_npy(std::string_view head) { return parse_head(head).matrix; }

template <class T>
HostMatrix<T> parse_npy(std::string_view bytes) {
  const NpyHead head = parse_head(bytes);
  using Reader = std::pair<std::string_view, HostMatrix<T> (*)(const NpyHead&, std::string_view)>;
  for (const auto& [type, read] : {Reader{"<f4", convert<T, float>},
                                   {"<f8", convert<T, double>},
                                   {"<i2", convert<T, std::int16_t>},
                                   {"<i4", convert<T, std::int32_t>},
                                   {"<i8", convert<T, std::int64_t>},
                                   {"|u1", convert<T, std::uint8_t>},
                                   {"<u2", convert<T, std::uint16_t>},
                                   {"<u4", convert<T, std::uint32_t>},
                                   {"|b1", convert<T, std::uint8_t>}}) {
    if (type == head.type) return read(head, bytes.substr(head.start));
  }
  refuse("its numbers are of type {}; save them as float32 or float64", shown(head.type));
}

template HostMatrix<float> parse_npy(std::string_view);
template HostMatrix<double> parse_npy(std::string_view);

}  // namespace halfstep
