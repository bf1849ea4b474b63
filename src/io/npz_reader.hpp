#pragma once

// NumPy's .npz, compressed or not, read a piece at a time. Errors are InputErrors that do not name the file.

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "io/file.hpp"
#include "io/npy.hpp"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace halfstep {

/// Where a ZIP archive keeps one of its files.
struct ZipMember {
  std::uint64_t header_at = 0;
  std::uint64_t stored_bytes = 0;
  Checksum checksum;
  std::uint16_t method = 0;
};

/// By their names.
std::map<std::string, ZipMember> zip_members(const File& file);

/// Reads one array of an archive from its start to its end, where its checksum is compared.
class NpzArray {
 public:
  /// The file must outlive it.
  NpzArray(const File& file, const ZipMember& member);

  [[nodiscard]] const NpyHead& head() const { return head_; }
  /// How many elements have not been read.
  [[nodiscard]] Offset left() const { return left_; }

  /// The next `count` elements, as double or, if they are integers, as Offset.
  template <class T>
  Array<T> numbers(Offset count);
  /// Of an array that is one short string.
  std::string text();

 private:
  std::string bytes(std::size_t count);
  void unpack(std::span<std::byte> out);
  void read_stored(std::span<std::byte> out);

  const File& file_;
  ZipMember member_;
  Offset at_ = 0;
  Checksum checksum_;
  /// Null for a member that is not compressed.
  std::shared_ptr<z_stream_s> inflater_;
  Array<std::byte> packed_;
  NpyHead head_;
  Offset left_ = 1;
};

}  // namespace halfstep
