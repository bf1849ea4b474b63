#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace halfstep {

/// What model.json records of each file.
struct Checksum {
  std::uint64_t bytes = 0;
  /// zlib's CRC-32.
  std::uint32_t crc32 = 0;

  void add(std::span<const std::byte> more);
  /// Makes it that of its bytes followed by those of `next`.
  Checksum& operator+=(const Checksum& next);
  bool operator==(const Checksum&) const = default;
};

/// An open file or folder that keeps a checksum of what passes through it. Errors name the path.
class File {
 public:
  /// Failures throw InputError.
  static File open(const std::filesystem::path& path);
  /// Failures throw Error.
  static File create(const std::filesystem::path& path);
  /// Opens for write_at() a file that is there already. Failures throw Error.
  static File update(const std::filesystem::path& path);

  /// Takes over an open descriptor. The path is for messages.
  File(std::filesystem::path path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] const Checksum& checksum() const { return checksum_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Fills `bytes`, or says that the file is cut short.
  void read(std::span<std::byte> bytes);
  std::string read_text();
  /// It may be a pipe.
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// The same without the checksum, for a caller that cannot take an exception.
  [[nodiscard]] std::error_code try_write(std::span<const std::byte> bytes) const;
  void sync() const;

  // These leave the checksum alone, and several threads may call them at once.
  void read_at(std::int64_t start, std::span<std::byte> bytes) const;
  /// Also starts the bytes on their way to the disk, so that sync() has less to wait for.
  void write_at(std::int64_t start, std::span<const std::byte> bytes) const;
  void resize(std::uint64_t bytes) const;
  /// Its first `bytes`, read-only, for as long as the result lives. Null for none.
  [[nodiscard]] std::shared_ptr<const std::byte> map(std::size_t bytes) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  Checksum checksum_;
};

/// Fills `bytes` as read_at() does, and returns their checksum.
Checksum read_summed(const File& file, std::int64_t start, std::span<std::byte> bytes);
/// Of a stretch of a file, which all threads read and none keeps.
Checksum checksum_of(const File& file, std::int64_t start, std::int64_t bytes);

}  // namespace halfstep
