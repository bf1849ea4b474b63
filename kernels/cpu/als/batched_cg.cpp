#include <Eigen/Core>

#include "base/parallel.hpp"
#include "kernels/common/als/dense_system.hpp"
#include "kernels/cpu/als/team.hpp"
#include "kernels/cpu/backend.hpp"

namespace halfstep::cpu {
namespace {

/// Copies one system's matrix into float32 rows of `stride`.
template <class Element>
void widen(const DenseSystems& systems, Offset system, float* to, Offset stride) {
  const Offset size = systems.size;
  const Element* from = static_cast<const Element*>(systems.matrices) + system * size * size;
  for (Offset row = 0; row < size; ++row) {
    for (Offset i = 0; i < size; ++i) to[row * stride + i] = static_cast<float>(from[row * size + i]);
  }
}

}  // namespace

void CpuBackend::batched_cg(const DenseSystems& systems, const CgOptions& options, void* /*stream*/) {
  const Offset stride = round_up(systems.size, kLanes);
  parallel_blocks(systems.count, 4, [&](Offset begin, Offset end) {
    Array<float> matrix(systems.size * stride, 0.0F);
    ThreadTeam team(systems.size);
    // The matrix is symmetric, so its product is a sum of its rows.
    const auto multiply = [&](const ThreadTeam::Vector& v, ThreadTeam::Vector& out) {
      team.each([&](int i) { out[i] = Packet{}; });
      for (int row = 0; row < systems.size; ++row) {
        const float scale = v[row / kLanes][row % kLanes];
        team.each([&](Offset i) { out[i] += scale * load_packet(&matrix[row * stride + i * kLanes]); });
      }
    };
    for (Offset system = begin; system < end; ++system) {
      (systems.storage == Storage::kFloat16 ? widen<Eigen::half> : widen<float>)(systems, system,
                                                                                 matrix.data(), stride);
      vectorized([&] { solve_dense_system(team, multiply, systems, system, options); });
    }
  });
}

}  // namespace halfstep::cpu
