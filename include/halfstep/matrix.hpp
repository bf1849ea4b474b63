#pragma once

// Dense and sparse matrices of float, double or Index. algebra.hpp has the operations on them.

#include <cstddef>
#include <memory>
#include <type_traits>

#include "halfstep/array.hpp"
#include "halfstep/context.hpp"
#include "halfstep/error.hpp"

namespace halfstep {

/// Cells that something else owns. Cell (i, j) is data[i * row_step + j * column_step].
template <class T>
struct View {
  T* data = nullptr;
  Offset rows = 0;
  Offset columns = 0;
  Offset row_step = columns;
  Offset column_step = 1;

  constexpr T& operator()(Offset i, Offset j) const { return data[i * row_step + j * column_step]; }
  /// Counts along the rows.
  constexpr T& operator[](Offset cell) const { return (*this)(cell / columns, cell % columns); }
  [[nodiscard]] constexpr Offset size() const { return rows * columns; }

  [[nodiscard]] constexpr View transposed() const { return {data, columns, rows, column_step, row_step}; }
  [[nodiscard]] View block(Offset top, Offset left, Offset height, Offset width) const {
    if (top < 0 || left < 0 || height < 0 || width < 0 || height > rows - top || width > columns - left)
      throw InputError("a block reaches outside its matrix");
    return {data + top * row_step + left * column_step, height, width, row_step, column_step};
  }
  [[nodiscard]] View row(Offset i) const { return block(i, 0, 1, columns); }
  [[nodiscard]] View column(Offset j) const { return block(0, j, rows, 1); }
};

/// Row after row, in the host's memory.
template <class T>
struct HostMatrix {
  Offset rows = 0;
  Offset columns = 0;
  Array<T> values;

  /// Throws InputError unless there are rows x columns values.
  [[nodiscard]] View<T> view() const {
    if (rows < 0 || columns < 0 ||
        static_cast<double>(rows) * static_cast<double>(columns) != static_cast<double>(values.size()))
      throw InputError("a matrix's values do not fit its shape");
    return {const_cast<T*>(values.data()), rows, columns};
  }
};

namespace detail {

enum class Place : std::uint8_t { kDevice, kPinned };
enum class Copy : std::uint8_t { kUpload, kDownload, kAsync };

std::shared_ptr<void> allocate(Context& context, Offset rows, Offset columns, std::size_t cell_bytes,
                               Place place);
template <class T>
void copy(Context& context, View<T> from, View<T> to, Copy how);

}  // namespace detail

/// Owns packed rows on the device of a context, which must outlive it. New cells are unset.
template <class T>
class Matrix : public View<T> {
 public:
  Matrix() = default;
  Matrix(Context& context, Offset height, Offset width)
      : Matrix(context, height, width, detail::Place::kDevice) {}
  Matrix(Context& context, const HostMatrix<T>& host) : Matrix(context, host.rows, host.columns) {
    detail::copy<T>(context, host.view(), *this, detail::Copy::kUpload);
  }
  Matrix(Matrix&&) noexcept = default;
  Matrix& operator=(Matrix&&) noexcept = default;

  /// In host memory that copy_async() can use without waiting.
  static Matrix pinned(Context& context, Offset height, Offset width) {
    return {context, height, width, detail::Place::kPinned};
  }

 private:
  Matrix(Context& context, Offset height, Offset width, detail::Place place)
      : View<T>{nullptr, height, width}, owner_(detail::allocate(context, height, width, sizeof(T), place)) {
    this->data = static_cast<T*>(owner_.get());
  }

  std::shared_ptr<void> owner_;
};

/// Both return once the host's side is free for use.
template <class T>
void upload(Context& context, View<T> host, View<T> device) {
  detail::copy(context, host, device, detail::Copy::kUpload);
}
template <class T>
HostMatrix<T> download(Context& context, View<T> device) {
  HostMatrix<T> host{device.rows, device.columns, Array<T>(device.size())};
  detail::copy(context, device, host.view(), detail::Copy::kDownload);
  return host;
}

/// Between host and device in either direction, in order with the device's operations. wait() ends it.
template <class T>
void copy_async(Context& context, View<T> from, View<T> to) {
  detail::copy(context, from, to, detail::Copy::kAsync);
}
/// Waits for all that the context's device has been given.
void wait(Context& context);

/// Compressed rows in the host's memory:
/// row i has the entries [offsets[i], offsets[i + 1]), whose columns ascend.
template <class T>
struct HostSparse {
  Offset rows = 0;
  Offset columns = 0;
  Array<Offset> offsets;
  Array<Index> indices;
  Array<T> values;

  /// Throws InputError unless the arrays are as described.
  void check() const;
  [[nodiscard]] HostSparse transposed() const;
};

/// The same on a device.
template <class T>
struct SparseView {
  Offset rows = 0;
  Offset columns = 0;
  const Offset* offsets = nullptr;
  const Index* indices = nullptr;
  /// One row, with a cell for each entry.
  View<T> values;
};

/// Owns a sparse matrix and its transpose on a device,
/// so that it can multiply from either side in a fixed order.
template <class T>
class SparseMatrix {
 public:
  SparseMatrix(Context& context, const HostSparse<T>& host);

  [[nodiscard]] SparseView<T> view() const { return by_rows_.view(); }
  [[nodiscard]] SparseView<T> transposed() const { return by_columns_.view(); }
  [[nodiscard]] HostSparse<T> download(Context& context) const;

 private:
  struct Compressed {
    Compressed(Context& context, const HostSparse<T>& host);
    [[nodiscard]] SparseView<T> view() const {
      return {offsets.columns - 1, columns, offsets.data, indices.data, values};
    }

    Offset columns;
    Matrix<Offset> offsets;
    Matrix<Index> indices;
    Matrix<T> values;
  };

  Compressed by_rows_;
  Compressed by_columns_;
};

}  // namespace halfstep
