#pragma once

// Each throws InputError. A head is the first bytes of a file, after any byte order mark.

#include <string_view>

#include "halfstep/matrix_files.hpp"

namespace halfstep {

MatrixFile inspect_npy(std::string_view head);
template <class T>
HostMatrix<T> parse_npy(std::string_view bytes);

MatrixFile inspect_market(std::string_view head);
template <class T>
HostMatrix<T> parse_market(std::string_view text);

void check_matrix_size(Offset rows, Offset columns);

}  // namespace halfstep
