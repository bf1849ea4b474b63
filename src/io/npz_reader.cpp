#include "io/npz_reader.hpp"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "base/fail.hpp"
#include "io/zip.hpp"

namespace halfstep {
namespace {

constexpr U64 kPackedBytes = 1 << 16;

[[noreturn]] void refuse_damaged() { refuse("it is a zip archive that is damaged or cut short"); }

template <class T>
T field(std::string_view record, std::size_t at) {
  if (at + sizeof(T) > record.size()) refuse_damaged();
  T value{};
  std::memcpy(&value, &record[at], sizeof(T));
  return value;
}

std::string stretch(const File& file, U64 start, U64 size) {
  if (start > file.size() || size > file.size() - start) refuse_damaged();
  std::string bytes(size, '\0');
  file.read_at(static_cast<Offset>(start), std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string central_directory(const File& file) {
  constexpr std::size_t kLocatorBytes = 20;
  // The last record may end in a comment of 64 KiB.
  const U64 size = std::min<U64>(file.size(), 1 << 17);
  const std::string tail = stretch(file, file.size() - size, size);
  const std::size_t end = tail.rfind("PK\5\6");
  if (end == std::string::npos) refuse_damaged();
  if (end < kLocatorBytes || field<U32>(tail, end - kLocatorBytes) != 0x07064b50)
    return stretch(file, field<U32>(tail, end + 16), field<U32>(tail, end + 12));
  const std::string zip64 = stretch(file, field<U64>(tail, end - kLocatorBytes + 8), 56);
  return stretch(file, field<U64>(zip64, 48), field<U64>(zip64, 40));
}

/// The extra field of type 1 has those numbers that did not fit in 32 bits.
void widen(ZipMember& member, std::string_view extras) {
  for (std::size_t at = 0; at + 4 <= extras.size(); at += 4 + field<U16>(extras, at + 2)) {
    if (field<U16>(extras, at) != 1) continue;
    std::size_t next = at + 4;
    for (U64* number : {&member.checksum.bytes, &member.stored_bytes, &member.header_at}) {
      if (*number != kSeeZip64) continue;
      *number = field<U64>(extras, next);
      next += sizeof(U64);
    }
  }
}

std::shared_ptr<z_stream> make_inflater() {
  const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* ended) {
    inflateEnd(ended);
    delete ended;
  });
  // A negative window says that there is no zlib header.
  if (inflateInit2(stream.get(), -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  return stream;
}

}  // namespace

std::map<std::string, ZipMember> zip_members(const File& file) {
  constexpr std::size_t kNameAt = 46;
  const std::string directory = central_directory(file);
  std::map<std::string, ZipMember> members;
  for (std::string_view rest = directory; !rest.empty();) {
    const std::size_t name = field<U16>(rest, 28);
    const std::size_t extras = field<U16>(rest, 30);
    const std::size_t size = kNameAt + name + extras + field<U16>(rest, 32);
    if (!rest.starts_with("PK\1\2") || size > rest.size()) refuse_damaged();
    ZipMember member{field<U32>(rest, 42),
                     field<U32>(rest, 20),
                     {field<U32>(rest, 24), field<U32>(rest, 16)},
                     field<U16>(rest, 10)};
    widen(member, rest.substr(kNameAt + name, extras));
    members.emplace(rest.substr(kNameAt, name), member);
    rest.remove_prefix(size);
  }
  return members;
}

NpzArray::NpzArray(const File& file, const ZipMember& member) : file_(file), member_(member) {
  constexpr U64 kLocalBytes = 30;
  const std::string local = stretch(file, member.header_at, kLocalBytes);
  const U64 start = member.header_at + kLocalBytes + field<U16>(local, 26) + field<U16>(local, 28);
  if (start > file.size() || member.stored_bytes > file.size() - start) refuse_damaged();
  at_ = static_cast<Offset>(start);
  if (member.method == Z_DEFLATED) inflater_ = make_inflater();
  if (member.method != 0 && !inflater_) refuse("it is compressed by another method than NumPy's");

  std::string head = bytes(kNpyPrefixBytes);
  const std::size_t size = npy_head_bytes(head);
  if (!head.starts_with("\x93NUMPY") || size < head.size() || size > kPackedBytes) refuse_damaged();
  head += bytes(size - head.size());
  head_ = parse_npy_head(head);
  for (const Offset side : head_.shape) {
    if (side < 0 || __builtin_mul_overflow(left_, side, &left_)) refuse_damaged();
  }
}

void NpzArray::read_stored(std::span<std::byte> out) {
  if (out.empty() || out.size() > member_.stored_bytes) refuse_damaged();
  file_.read_at(at_, out);
  at_ += std::ssize(out);
  member_.stored_bytes -= out.size();
}

void NpzArray::unpack(std::span<std::byte> out) {
  z_stream& stream = *inflater_;
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  while (stream.avail_out > 0) {
    if (stream.avail_in == 0 && member_.stored_bytes > 0) {
      packed_.resize(std::min(member_.stored_bytes, kPackedBytes));
      read_stored(packed_);
      stream.next_in = reinterpret_cast<Bytef*>(packed_.data());
      stream.avail_in = static_cast<uInt>(packed_.size());
    }
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && (status != Z_STREAM_END || stream.avail_out > 0)) refuse_damaged();
  }
}

std::string NpzArray::bytes(std::size_t count) {
  if (count > member_.checksum.bytes - checksum_.bytes) refuse_damaged();
  std::string text(count, '\0');
  if (count == 0) return text;
  const std::span<std::byte> out = std::as_writable_bytes(std::span(text));
  inflater_ ? unpack(out) : read_stored(out);
  checksum_.add(out);
  if (checksum_.bytes == member_.checksum.bytes && checksum_ != member_.checksum) refuse_damaged();
  return text;
}

template <class T>
Array<T> NpzArray::numbers(Offset count) {
  if (count > left_) refuse("its arrays differ in length");
  left_ -= count;
  return with_npy_type(head_.type, [&]<class Stored>(Stored element) {
    if (std::is_integral_v<T> && !std::is_integral_v<Stored>) refuse("its indices are not integers");
    const std::string stored = bytes(count * sizeof(Stored));
    if (left_ == 0 && checksum_.bytes != member_.checksum.bytes) refuse_damaged();
    Array<T> numbers(count);
    for (Offset i = 0; i < count; ++i) {
      std::memcpy(&element, &stored[i * sizeof(Stored)], sizeof(Stored));
      numbers[i] = static_cast<T>(+element);
    }
    return numbers;
  });
}

template Array<double> NpzArray::numbers(Offset);
template Array<Offset> NpzArray::numbers(Offset);

std::string NpzArray::text() {
  // Unicode strings have four bytes a letter.
  std::string letters = bytes(std::min(member_.checksum.bytes - checksum_.bytes, kPackedBytes));
  std::erase(letters, '\0');
  return letters;
}

}  // namespace halfstep
