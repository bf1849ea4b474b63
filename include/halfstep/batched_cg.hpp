#pragma once

#include <cstdint>

#include "halfstep/array.hpp"
#include "halfstep/context.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

enum class Storage : std::uint8_t { kFloat32, kFloat16 };

/// `count` dense, symmetric, positive definite systems A x = b, packed one after another.
/// The pointers are to the memory of the context's device.
struct DenseSystems {
  Offset count = 0;
  /// Unknowns in each, up to kMostFactors.
  int size = 0;
  /// count x size x size, with both triangles filled.
  const void* matrices = nullptr;
  Storage storage = Storage::kFloat32;
  /// count x size.
  const float* right_sides = nullptr;
  /// count x size: the starting points on entry, the solutions on return.
  float* solutions = nullptr;
};

/// Solves every system by conjugate gradients, in float32 whatever the storage.
/// On a GPU it only enqueues the work on `stream`, a cudaStream_t, and allocates nothing.
/// On the CPU it ignores `stream` and returns when done.
void batched_cg(Context& context, const DenseSystems& systems, const CgOptions& options,
                void* stream = nullptr);

}  // namespace halfstep
