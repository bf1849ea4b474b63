#include "io/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <system_error>

#include "base/fail.hpp"
#include "base/parallel.hpp"

namespace halfstep {
namespace {

constexpr Offset kPiece = Offset{8} << 20;

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

void Checksum::add(std::span<const std::byte> more) {
  const auto of_piece = [&](Offset piece) {
    return more.subspan(piece * kPiece, std::min(kPiece, std::ssize(more) - piece * kPiece));
  };
  std::vector<uLong> sums(ceil_div<Offset>(std::ssize(more), kPiece));
  parallel_for(std::ssize(sums), 1, [&](Offset piece) {
    sums[piece] = crc32_z(0, reinterpret_cast<const Bytef*>(of_piece(piece).data()), of_piece(piece).size());
  });
  for (Offset piece = 0; piece < std::ssize(sums); ++piece) {
    crc32 = static_cast<std::uint32_t>(crc32_combine(crc32, sums[piece], std::ssize(of_piece(piece))));
  }
  bytes += more.size();
}

Checksum& Checksum::operator+=(const Checksum& next) {
  crc32 = static_cast<std::uint32_t>(crc32_combine(crc32, next.crc32, static_cast<z_off_t>(next.bytes)));
  bytes += next.bytes;
  return *this;
}

File File::open(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) refuse("cannot read {}: {}", path.string(), last_error());
  return {path, descriptor};
}

File File::create(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) fail("cannot write {}: {}", path.string(), last_error());
  return {path, descriptor};
}

File File::update(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) fail("cannot write {}: {}", path.string(), last_error());
  return {path, descriptor};
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      checksum_(other.checksum_) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) refuse("cannot read {}: {}", path_.string(), last_error());
  return status.st_size;
}

void File::read_at(Offset start, std::span<std::byte> bytes) const {
  parallel_blocks(std::ssize(bytes), kPiece, [&](Offset at, Offset end) {
    while (at < end) {
      const ssize_t count = pread(descriptor_, &bytes[at], end - at, start + at);
      if (count == 0) refuse("{} is cut short", path_.string());
      if (count < 0 && errno != EINTR) refuse("cannot read {}: {}", path_.string(), last_error());
      at += std::max<ssize_t>(count, 0);
    }
  });
}

void File::read(std::span<std::byte> bytes) {
  read_at(static_cast<Offset>(checksum_.bytes), bytes);
  checksum_.add(bytes);
}

std::string File::read_text() {
  std::string text(size(), '\0');
  read(std::as_writable_bytes(std::span(text)));
  return text;
}

void File::write_at(Offset start, std::span<const std::byte> bytes) const {
  for (Offset at = 0; at < std::ssize(bytes);) {
    const ssize_t count =
        pwrite(descriptor_, &bytes[at], std::min(kPiece, std::ssize(bytes) - at), start + at);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("cannot write {}: {}", path_.string(), last_error());
    sync_file_range(descriptor_, start + at, count, SYNC_FILE_RANGE_WRITE);
    at += count;
  }
}

std::error_code File::try_write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return {errno, std::generic_category()};
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
  return {};
}

void File::write(std::span<const std::byte> bytes) {
  if (const std::error_code error = try_write(bytes))
    fail("cannot write {}: {}", path_.string(), error.message());
  checksum_.add(bytes);
}

void File::resize(std::uint64_t bytes) const {
  if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0)
    fail("cannot write {}: {}", path_.string(), last_error());
}

std::shared_ptr<const std::byte> File::map(std::size_t bytes) const {
  if (bytes == 0) return nullptr;
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (start == MAP_FAILED) refuse("cannot read {}: {}", path_.string(), last_error());
  return {static_cast<const std::byte*>(start),
          [start, bytes](const std::byte* /*same*/) { munmap(start, bytes); }};
}

void File::sync() const {
  if (fsync(descriptor_) != 0) fail("cannot write {}: {}", path_.string(), last_error());
}

Checksum read_summed(const File& file, Offset start, std::span<std::byte> bytes) {
  file.read_at(start, bytes);
  Checksum checksum;
  checksum.add(bytes);
  return checksum;
}

Checksum checksum_of(const File& file, std::int64_t start, std::int64_t bytes) {
  constexpr Offset kPieceBytes = Offset{1} << 20;
  return parallel_sum<Checksum>(ceil_div(bytes, kPieceBytes), 1, [&](Offset i) {
    Array<std::byte> piece(std::min(kPieceBytes, bytes - i * kPieceBytes));
    return read_summed(file, start + i * kPieceBytes, piece);
  });
}

}  // namespace halfstep
