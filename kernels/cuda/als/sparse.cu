// Builds compressed rows by one radix sort of (row, column) keys, and sums over them.

#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

using Key = std::uint64_t;

__global__ void make_keys(const Entry* entries, Offset count, CsrShape shape, int column_bits, Key* keys,
                          float* values) {
  const Offset i = global_thread();
  if (i >= count) return;
  const Entry entry = entries[i];
  keys[i] = static_cast<Key>(shape.row_of(entry)) << column_bits | static_cast<Key>(shape.column_of(entry));
  values[i] = entry.value;
}

__global__ void take_columns(const Key* keys, Offset count, int column_bits, Index* columns) {
  const Offset i = global_thread();
  if (i < count) columns[i] = static_cast<Index>(keys[i] & ((Key{1} << column_bits) - 1));
}

/// A thread a row: a binary search for its first key.
__global__ void find_offsets(const Key* keys, Offset count, int column_bits, Index rows, Offset* offsets) {
  const Offset row = global_thread();
  if (row > rows) return;
  Offset low = 0;
  for (Offset high = count; low < high;) {
    const Offset middle = (low + high) / 2;
    if (static_cast<Offset>(keys[middle] >> column_bits) < row) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  offsets[row] = low;
}

__global__ void find_slots(const __grid_constant__ Dealing dealing, Offset count, Index* columns) {
  const Offset i = global_thread();
  if (i < count) columns[i] = dealing.slot_of(columns[i]);
}

/// A warp a row.
__global__ void add_magnitudes(CsrView matrix, double* sums) {
  const Offset row = global_thread() / kWarpSize;
  if (row >= matrix.rows) return;
  double sum = 0;
  for (Offset i = matrix.offsets[row] + lane_index(); i < matrix.offsets[row + 1]; i += kWarpSize)
    sum += fabsf(matrix.values[i]);
  sum = lane_sum(sum);
  if (lane_index() == 0) sums[row] = sum;
}

void sort_pairs(CudaBackend& gpu, Buffer<Key>& keys, Buffer<float>& values, int bits) {
  Buffer<Key> other_keys(gpu, keys.size());
  Buffer<float> other_values(gpu, values.size());
  cub::DoubleBuffer<Key> key_pair(keys.data(), other_keys.data());
  cub::DoubleBuffer<float> value_pair(values.data(), other_values.data());
  std::size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    check(cub::DeviceRadixSort::SortPairs(workspace, bytes, key_pair, value_pair, keys.size(), 0, bits,
                                          gpu.queue()),
          "sorting the entries");
  };
  sort(nullptr);
  const Buffer<std::byte> workspace(gpu, bytes);
  sort(workspace.data());
  if (key_pair.selector == 1) keys = std::move(other_keys);
  if (value_pair.selector == 1) values = std::move(other_values);
}

}  // namespace

Csr CudaBackend::compress(std::span<const Entry> entries, const CsrShape& shape) {
  constexpr const char* kDoing = "building a sparse matrix";
  const Offset count = std::ssize(entries);
  const auto column_bits = static_cast<int>(std::bit_width(static_cast<unsigned>(shape.columns)));
  const auto row_bits = static_cast<int>(std::bit_width(static_cast<unsigned>(shape.rows)));

  Csr matrix{.offsets = {*this, static_cast<std::size_t>(shape.rows) + 1},
             .columns = {},
             .values = {*this, entries.size()}};
  Buffer<Key> keys(*this, entries.size());
  launch(kDoing, make_keys, Grid::covering(count), queue(), Buffer<Entry>(*this, entries).data(), count,
         shape, column_bits, keys.data(), matrix.values.data());
  if (count > 0) sort_pairs(*this, keys, matrix.values, row_bits + column_bits);

  matrix.columns = Buffer<Index>(*this, entries.size());
  launch(kDoing, take_columns, Grid::covering(count), queue(), keys.data(), count, column_bits,
         matrix.columns.data());
  launch(kDoing, find_offsets, Grid::covering(Offset{shape.rows} + 1), queue(), keys.data(), count,
         column_bits, shape.rows, matrix.offsets.data());
  return matrix;
}

void CudaBackend::to_slots(Buffer<Index>& columns, const Dealing& dealing) {
  const auto count = static_cast<Offset>(columns.size());
  launch("numbering columns", find_slots, Grid::covering(count), queue(), dealing, count, columns.data());
}

Array<double> CudaBackend::row_magnitudes(const CsrView& matrix) {
  const Buffer<double> sums(*this, matrix.rows);
  launch("summing rows", add_magnitudes, Grid::covering(Offset{matrix.rows} * kWarpSize), queue(), matrix,
         sums.data());
  return sums.download();
}

}  // namespace halfstep::cuda
