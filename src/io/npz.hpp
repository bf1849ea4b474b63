#pragma once

#include <functional>
#include <string>

#include "io/file.hpp"
#include "io/npy.hpp"

namespace halfstep {

/// Writes NumPy's .npz: a ZIP64 archive of .npy files.
class NpzWriter {
 public:
  explicit NpzWriter(File& file) : file_(file) {}

  void add(const std::string& name, const char* type, const NpyShape& shape,
           std::span<const std::byte> elements);
  /// A deflated one, whose elements are part(0), ..., part(parts - 1). They are never all in memory.
  void add_deflated(const std::string& name, const char* type, const NpyShape& shape, Offset parts,
                    const std::function<std::string(Offset)>& part);
  void finish();

 private:
  /// `sum` is of the member's own bytes, and `stored` counts what they take in the archive.
  void begin_member(const std::string& name, std::uint16_t method, const Checksum& sum, std::uint64_t stored);

  File& file_;
  std::string directory_;
  std::uint64_t members_ = 0;
};

}  // namespace halfstep
