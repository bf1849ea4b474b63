// What the reader and the writer of .npz files share. The records are those of PKWARE's APPNOTE, section 4.3.
#pragma once

#include <cstdint>

namespace halfstep {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

/// In a field of 32 bits: the value is in the record's ZIP64 part.
constexpr U32 kSeeZip64 = 0xffffffff;

}  // namespace halfstep
