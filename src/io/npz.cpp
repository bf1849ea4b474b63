// Every size and offset stands in a ZIP64 field.

#include "io/npz.hpp"

#include <zlib.h>

#include <array>
#include "io/zip.hpp"

namespace halfstep {
namespace {

constexpr U16 kZip64Version = 45;

template <class... Fields>
std::string record(Fields... fields) {
  return (std::string(reinterpret_cast<const char*>(&fields), sizeof(fields)) + ...);
}

/// A raw deflate stream, as ZIP holds them.
class Deflater {
 public:
  Deflater() {
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, MAX_MEM_LEVEL, Z_RLE) != Z_OK)
      throw std::bad_alloc();
  }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater() { deflateEnd(&stream_); }

  void add(std::string text, int flush = Z_NO_FLUSH) {
    sum.add(std::as_bytes(std::span(text)));
    stream_.next_in = reinterpret_cast<Bytef*>(text.data());
    stream_.avail_in = static_cast<uInt>(text.size());
    std::array<char, 1 << 16> room;
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(room.data());
      stream_.avail_out = room.size();
      deflate(&stream_, flush);
      deflated.append(room.data(), room.size() - stream_.avail_out);
    } while (stream_.avail_out == 0);
  }

  Checksum sum;
  std::string deflated;

 private:
  z_stream stream_{};
};

}  // namespace

void NpzWriter::begin_member(const std::string& name, U16 method, const Checksum& sum, U64 stored) {
  const std::string member = name + ".npy";
  constexpr U16 kFirstDayOf1980 = 0x21;
  const std::string common = record(kZip64Version, U16{0}, method, U16{0}, kFirstDayOf1980, sum.crc32,
                                    kSeeZip64, kSeeZip64, static_cast<U16>(member.size()));
  const std::string local_extra = record(U16{1}, U16{16}, sum.bytes, stored);
  const std::string central_extra = record(U16{1}, U16{24}, sum.bytes, stored, file_.checksum().bytes);
  directory_ += record(U32{0x02014b50}, kZip64Version) + common +
                record(static_cast<U16>(central_extra.size()), U16{0}, U16{0}, U16{0}, U32{0}, kSeeZip64) +
                member + central_extra;
  ++members_;
  file_.write(record(U32{0x04034b50}) + common + record(static_cast<U16>(local_extra.size())) + member +
              local_extra);
}

void NpzWriter::add(const std::string& name, const char* type, const NpyShape& shape,
                    std::span<const std::byte> elements) {
  const std::string header = npy_header(type, shape);
  Checksum sum;
  sum.add(std::as_bytes(std::span(header)));
  sum.add(elements);
  begin_member(name, 0, sum, sum.bytes);
  file_.write(header);
  file_.write(elements);
}

void NpzWriter::add_deflated(const std::string& name, const char* type, const NpyShape& shape, Offset parts,
                             const std::function<std::string(Offset)>& part) {
  Deflater deflater;
  deflater.add(npy_header(type, shape));
  for (Offset i = 0; i < parts; ++i) deflater.add(part(i));
  deflater.add("", Z_FINISH);
  begin_member(name, Z_DEFLATED, deflater.sum, deflater.deflated.size());
  file_.write(deflater.deflated);
}

void NpzWriter::finish() {
  const U64 start = file_.checksum().bytes;
  const U64 size = directory_.size();
  file_.write(
      directory_ +
      record(U32{0x06064b50}, U64{44}, kZip64Version, kZip64Version, U32{0}, U32{0}, members_, members_, size,
             start) +
      record(U32{0x07064b50}, U32{0}, start + size, U32{1}) +
      record(U32{0x06054b50}, U16{0}, U16{0}, U16{0xffff}, U16{0xffff}, kSeeZip64, kSeeZip64, U16{0}));
}

}  // namespace halfstep
