#pragma once

#include <string>

#include "io/file.hpp"
#include "io/npy.hpp"

namespace halfstep {

/// Writes NumPy's .npz: a ZIP64 archive of uncompressed .npy files.
class NpzWriter {
 public:
  explicit NpzWriter(File& file) : file_(file) {}

  void add(const std::string& name, const char* type, const NpyShape& shape,
           std::span<const std::byte> elements);
  void finish();

 private:
  File& file_;
  std::string directory_;
  std::uint64_t members_ = 0;
};

}  // namespace halfstep
