#pragma once

#include <filesystem>
#include <optional>

#include "halfstep/matrix.hpp"

namespace halfstep {

/// What the head of a .npy or Matrix Market file says.
struct MatrixFile {
  Offset rows = 0;
  Offset columns = 0;
  /// Matrix Market's coordinate form.
  bool sparse = false;
  /// Whether float32 would lose digits: it is text, or float64.
  bool precise = false;
};

/// Nothing for a file of another kind.
std::optional<MatrixFile> inspect_matrix(const std::filesystem::path& path);

/// Reads either kind as a dense matrix of float or double. Throws InputError, naming the file.
template <class T>
HostMatrix<T> read_matrix(const std::filesystem::path& path);

}  // namespace halfstep
