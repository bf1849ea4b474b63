#include "halfstep/matrix.hpp"

#include <limits>

#include "base/bucket.hpp"
#include "device/backend.hpp"
#include "linalg/shapes.hpp"

namespace halfstep {
namespace {

template <class T>
bool is_packed(const View<T>& view) {
  return view.column_step == 1 && (view.row_step == view.columns || view.rows == 1);
}

template <class T>
Matrix<T> upload_row(Context& context, const Array<T>& host) {
  Matrix<T> row(context, 1, std::ssize(host));
  upload<T>(context, {const_cast<T*>(host.data()), 1, row.columns}, row);
  return row;
}

}  // namespace

std::shared_ptr<void> detail::allocate(Context& context, Offset rows, Offset columns, std::size_t cell_bytes,
                                       Place place) {
  if (rows < 0 || columns < 0 || static_cast<double>(rows) * static_cast<double>(columns) > 0x1p56)
    refuse("there can be no matrix of {} x {}", rows, columns);
  const std::size_t bytes = rows * columns * cell_bytes;
  if (place == Place::kPinned) return context.backend().allocate_pinned(bytes);
  const auto buffer = std::make_shared<Buffer<std::byte>>(context.backend(), bytes);
  return {buffer, buffer->data()};
}

template <class T>
void detail::copy(Context& context, View<T> from, View<T> to, Copy how) {
  check_shape(from, to.rows, to.columns, "the source of a copy");
  if (to.size() == 0) return;
  const ThreadScope threads(context.threads());
  Backend& backend = context.backend();
  if (how != Copy::kAsync && is_packed(from) && is_packed(to)) {
    const std::size_t bytes = to.size() * sizeof(T);
    return how == Copy::kUpload ? backend.upload(to.data, from.data, bytes)
                                : backend.download(to.data, from.data, bytes);
  }
  const auto has_runs = [&] { return from.column_step == 1 && to.column_step == 1; };
  if (!has_runs() && ((from.row_step == 1 && to.row_step == 1) || to.rows < to.columns)) {
    from = from.transposed();
    to = to.transposed();
  }
  // Without runs of neighbouring cells, each column is a copy of its own.
  const Offset run = has_runs() ? to.columns : 1;
  const auto pitch = [&](const View<T>& view) { return (view.rows == 1 ? run : view.row_step) * sizeof(T); };
  for (Offset j = 0; j < to.columns; j += run)
    backend.copy_rows({&to(0, j), pitch(to)}, {&from(0, j), pitch(from)}, run * sizeof(T), to.rows);
  if (how != Copy::kAsync) backend.wait();
}

void wait(Context& context) { context.backend().wait(); }

template <class T>
void HostSparse<T>::check() const {
  constexpr Offset kMost = std::numeric_limits<Index>::max();
  if (rows < 0 || columns < 0 || rows > kMost || columns > kMost || std::ssize(offsets) != rows + 1 ||
      offsets[0] != 0 || !std::ranges::is_sorted(offsets) || offsets.back() != std::ssize(indices) ||
      indices.size() != values.size()) {
    refuse("a sparse matrix's offsets do not fit its shape and its entries");
  }
  parallel_for(rows, kRowBlock, [&](Offset row) {
    Index before = -1;
    for (Offset i = offsets[row]; i < offsets[row + 1]; before = indices[i++]) {
      if (indices[i] <= before || indices[i] >= columns)
        refuse("the columns of row {} do not ascend within the matrix", row);
    }
  });
}

template <class T>
HostSparse<T> HostSparse<T>::transposed() const {
  check();
  Array<Index> row_of(indices.size());
  parallel_for(rows, kRowBlock, [&](Offset row) {
    std::fill(row_of.begin() + offsets[row], row_of.begin() + offsets[row + 1], row);
  });
  Buckets by_column(std::ssize(indices), static_cast<Index>(columns), [&](Offset i) { return indices[i]; });
  HostSparse result{columns, rows, by_column.offsets(), Array<Index>(indices.size()),
                    Array<T>(values.size())};
  by_column.fill([&](Offset i, Offset place) {
    result.indices[place] = row_of[i];
    result.values[place] = values[i];
  });
  return result;
}

template <class T>
SparseMatrix<T>::Compressed::Compressed(Context& context, const HostSparse<T>& host)
    : columns(host.columns),
      offsets(upload_row(context, host.offsets)),
      indices(upload_row(context, host.indices)),
      values(upload_row(context, host.values)) {}

template <class T>
SparseMatrix<T>::SparseMatrix(Context& context, const HostSparse<T>& host)
    : by_rows_(context, host), by_columns_(context, host.transposed()) {}

template <class T>
HostSparse<T> SparseMatrix<T>::download(Context& context) const {
  return {view().rows, view().columns, halfstep::download(context, by_rows_.offsets).values,
          halfstep::download(context, by_rows_.indices).values,
          halfstep::download(context, by_rows_.values).values};
}

template void detail::copy(Context&, View<float>, View<float>, Copy);
template void detail::copy(Context&, View<double>, View<double>, Copy);
template void detail::copy(Context&, View<Index>, View<Index>, Copy);
template void detail::copy(Context&, View<Offset>, View<Offset>, Copy);
template struct HostSparse<float>;
template struct HostSparse<double>;
template class SparseMatrix<float>;
template class SparseMatrix<double>;

}  // namespace halfstep
