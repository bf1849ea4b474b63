#pragma once

#include <functional>

#include "halfstep/context.hpp"
#include "halfstep/matrix_files.hpp"

namespace halfstep {

/// For a file that read_matrix() is about to take as cells of `cell_bytes`: throws InputError, naming it,
/// unless the host has room to read it and check_work() passes.
/// A file that is too short for its header's cells is left to the reader, which says so.
void check_matrix_room(Context& context, const std::string& path, const MatrixFile& file,
                       std::size_t cell_bytes, const std::function<void()>& check_work);

}  // namespace halfstep
