#pragma once

namespace halfstep {

/// Throws InputError if a launcher started more processes than the `size` that MPI sees. Each would otherwise
/// do the whole job alone, into the same output.
void check_size_against_launcher(int size);

}  // namespace halfstep
