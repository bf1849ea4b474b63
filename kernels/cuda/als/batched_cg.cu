// Dense systems by CG, a block each. Thread j sums column j, which by symmetry is row j and which coalesces.
// A matrix that fits is read from global memory once, into shared memory.

#include <cuda_fp16.h>

#include "kernels/common/als/dense_system.hpp"
#include "kernels/cuda/als/team.cuh"
#include "kernels/cuda/backend.hpp"

namespace halfstep::cuda {
namespace {

constexpr int kMostThreads = 512;
/// Within every supported GPU's limit for a block.
constexpr std::size_t kMostCachedBytes = std::size_t{64} << 10;

template <class Element>
__global__ __launch_bounds__(kMostThreads) void solve_systems(DenseSystems systems, CgOptions options,
                                                              bool cached) {
  using Team = StridedTeam<kMostFactors / kMostThreads>;
  __shared__ TeamScratch scratch;
  const int size = systems.size;
  // The compiler reads the vector four floats at a time, so it has room for whole fours.
  float* shared_vector = dynamic_shared<float>();
  const Element* matrix = static_cast<const Element*>(systems.matrices) + Offset{blockIdx.x} * size * size;
  if (cached) {
    auto* copy = reinterpret_cast<Element*>(shared_vector + round_up(size, 4));
    for (int i = thread_index(); i < size * size; i += block_threads()) copy[i] = matrix[i];
    matrix = copy;
  }

  Team team(scratch, size);
  const auto multiply = [&](const Team::Vector& v, Team::Vector& out) {
    team.store(v, shared_vector);
    __syncthreads();
    team.fill(out, [&](int column) {
      float sum = 0;
      for (int row = 0; row < size; ++row)
        sum += static_cast<float>(matrix[row * size + column]) * shared_vector[row];
      return sum;
    });
    __syncthreads();
  };
  solve_dense_system(team, multiply, systems, blockIdx.x, options);
}

}  // namespace

void CudaBackend::batched_cg(const DenseSystems& systems, const CgOptions& options, void* stream) {
  const bool halves = systems.storage == Storage::kFloat16;
  const std::size_t matrix_bytes = (halves ? sizeof(__half) : sizeof(float)) * systems.size * systems.size;
  const bool cached = matrix_bytes <= kMostCachedBytes;
  const Grid grid{systems.count, std::min(round_up(systems.size, kWarpSize), kMostThreads),
                  sizeof(float) * round_up(systems.size, 4) + (cached ? matrix_bytes : 0)};
  launch("solving dense systems", halves ? solve_systems<__half> : solve_systems<float>, grid,
         static_cast<cudaStream_t>(stream), systems, options, cached);
}

}  // namespace halfstep::cuda
