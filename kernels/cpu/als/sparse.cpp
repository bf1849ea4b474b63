#include <algorithm>
#include <cmath>

#include "base/bucket.hpp"
#include "kernels/cpu/backend.hpp"

namespace halfstep::cpu {

Csr CpuBackend::compress(std::span<const Entry> entries, const CsrShape& shape) {
  Buckets rows(std::ssize(entries), shape.rows, [&](Offset i) { return shape.row_of(entries[i]); });
  Csr matrix{{*this, rows.offsets()}, {*this, entries.size()}, {*this, entries.size()}};
  Index* columns = matrix.columns.data();
  float* values = matrix.values.data();
  rows.fill([&](Offset i, Offset index) {
    columns[index] = shape.column_of(entries[i]);
    values[index] = entries[i].value;
  });

  const Array<Offset>& offsets = rows.offsets();
  parallel_blocks(shape.rows, kRowBlock / 8, [&](Offset first, Offset last) {
    std::vector<std::pair<Index, float>> cells;
    for (Offset row = first; row < last; ++row) {
      cells.clear();
      for (Offset i = offsets[row]; i < offsets[row + 1]; ++i) cells.emplace_back(columns[i], values[i]);
      std::ranges::sort(cells, {}, &std::pair<Index, float>::first);
      Offset index = offsets[row];
      for (const auto& [column, value] : cells) {
        columns[index] = column;
        values[index++] = value;
      }
    }
  });
  return matrix;
}

void CpuBackend::to_slots(Buffer<Index>& columns, const Dealing& dealing) {
  parallel_for(columns.size(), kEntryBlock,
               [&](std::size_t i) { columns.data()[i] = dealing.slot_of(columns.data()[i]); });
}

Array<double> CpuBackend::row_magnitudes(const CsrView& matrix) {
  Array<double> sums(matrix.rows, 0.0);
  parallel_for(matrix.rows, kRowBlock, [&](Index row) {
    for (Offset i = matrix.offsets[row]; i < matrix.offsets[row + 1]; ++i)
      sums[row] += std::abs(matrix.values[i]);
  });
  return sums;
}

}  // namespace halfstep::cpu
