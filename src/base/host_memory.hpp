#pragma once

namespace halfstep {

/// Hands the blocks that malloc keeps for reuse back to the system. Any thread may call it.
void return_freed_memory();

}  // namespace halfstep
