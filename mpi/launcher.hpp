#pragma once

#include <optional>

namespace halfstep {

/// Throws InputError if a launcher started more processes than the `size` that MPI sees. Each would otherwise
/// do the whole job alone, into the same output.
/// The rank is rank_by_launcher() from before MPI_Init, which may set those variables itself.
void check_size_against_launcher(int size, std::optional<int> given_rank);

}  // namespace halfstep
