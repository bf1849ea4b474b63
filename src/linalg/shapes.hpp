#pragma once

#include "base/fail.hpp"
#include "kernels/common/cell_operations.hpp"

namespace halfstep {

template <class T>
void check_shape(const View<T>& view, Offset rows, Offset columns, const char* what) {
  if (view.rows != rows || view.columns != columns)
    refuse("{} is {} x {}, and must be {} x {}", what, view.rows, view.columns, rows, columns);
}

/// The view with a single row or column repeated to this extent.
template <class T>
View<T> repeated(View<T> view, Extent extent) {
  if (view.rows == 1) view = {view.data, extent.rows, view.columns, 0, view.column_step};
  if (view.columns == 1) view = {view.data, view.rows, extent.columns, view.row_step, 0};
  check_shape(view, extent.rows, extent.columns, "an operand");
  return view;
}

template <class T, class Function>
void map_cells(MatrixKernels<T>& kernels, Extent extent, const Function& function) {
  if (extent.rows > 0 && extent.columns > 0) kernels.map(extent, function);
}

}  // namespace halfstep
