#pragma once

namespace halfstep {

/// What is said of std::bad_alloc.
inline constexpr const char* kOutOfHostMemory =
    "out of host memory; raise the job's limit, such as ulimit -v, or spread it over more hosts";

/// Hands the blocks that malloc keeps for reuse back to the system. Any thread may call it.
void return_freed_memory();

}  // namespace halfstep
