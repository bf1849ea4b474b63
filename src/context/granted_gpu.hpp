#pragma once

namespace halfstep {

/// Whether this process was given a GPU, or has one that nothing has hidden from it. CUDA is not asked, so it
/// also holds for a GPU that cannot be used.
bool is_meant_to_have_a_gpu();

}  // namespace halfstep
