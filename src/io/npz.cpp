// The records are those of PKWARE's APPNOTE, section 4.3. Every size and offset stands in a ZIP64 field.

#include "io/npz.hpp"

namespace halfstep {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

constexpr U16 kZip64Version = 45;
constexpr U32 kSeeZip64 = 0xffffffff;

template <class... Fields>
std::string record(Fields... fields) {
  return (std::string(reinterpret_cast<const char*>(&fields), sizeof(fields)) + ...);
}

}  // namespace

void NpzWriter::add(const std::string& name, const char* type, const NpyShape& shape,
                    std::span<const std::byte> elements) {
  const std::string member = name + ".npy";
  const std::string header = npy_header(type, shape);
  Checksum sum;
  sum.add(std::as_bytes(std::span(header)));
  sum.add(elements);

  constexpr U16 kFirstDayOf1980 = 0x21;
  const std::string common = record(kZip64Version, U16{0}, U16{0}, U16{0}, kFirstDayOf1980, sum.crc32,
                                    kSeeZip64, kSeeZip64, static_cast<U16>(member.size()));
  const std::string local_extra = record(U16{1}, U16{16}, sum.bytes, sum.bytes);
  const std::string central_extra = record(U16{1}, U16{24}, sum.bytes, sum.bytes, file_.checksum().bytes);
  directory_ += record(U32{0x02014b50}, kZip64Version) + common +
                record(static_cast<U16>(central_extra.size()), U16{0}, U16{0}, U16{0}, U32{0}, kSeeZip64) +
                member + central_extra;
  ++members_;
  file_.write(record(U32{0x04034b50}) + common + record(static_cast<U16>(local_extra.size())) + member +
              local_extra + header);
  file_.write(elements);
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
