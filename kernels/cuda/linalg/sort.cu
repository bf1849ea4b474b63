#include <cub/device/device_radix_sort.cuh>

#include "kernels/cuda/linalg/sort.hpp"

namespace halfstep::cuda {
namespace {

/// Without a workspace, it only returns the size of one.
std::size_t radix_sort(const std::uint64_t* keys, Offset count, std::uint64_t* sorted, std::byte* workspace,
                       std::size_t bytes, cudaStream_t stream) {
  check(cub::DeviceRadixSort::SortKeys(workspace, bytes, keys, sorted, count, 0, 64, stream), "sorting");
  return bytes;
}

}  // namespace

std::size_t sorting_workspace_bytes(Offset count) {
  return radix_sort(nullptr, count, nullptr, nullptr, 0, nullptr);
}

void sort_keys(const std::uint64_t* keys, Offset count, std::uint64_t* sorted, std::byte* workspace,
               cudaStream_t stream) {
  radix_sort(keys, count, sorted, workspace, sorting_workspace_bytes(count), stream);
}

}  // namespace halfstep::cuda
