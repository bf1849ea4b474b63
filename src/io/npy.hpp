#pragma once

// NumPy's .npy format. It is written as version 1.0, in C order.

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "halfstep/array.hpp"

namespace halfstep {

static_assert(std::endian::native == std::endian::little);

template <class T>
constexpr const char* kNpyType = nullptr;
template <>
inline constexpr const char* kNpyType<float> = "<f4";
template <>
inline constexpr const char* kNpyType<double> = "<f8";
template <>
inline constexpr const char* kNpyType<std::int32_t> = "<i4";
template <>
inline constexpr const char* kNpyType<std::int64_t> = "<i8";

using NpyShape = std::vector<Offset>;

/// All that comes before the elements.
std::string npy_header(const char* type, const NpyShape& shape);

struct NpyHead {
  std::string type;
  NpyShape shape;
  bool by_columns = false;
  /// Of the first element.
  std::size_t start = 0;
};

/// So many of a file's first bytes tell how many come before its elements.
inline constexpr std::size_t kNpyPrefixBytes = 12;
// These three throw InputError.
std::size_t npy_head_bytes(std::string_view prefix);
NpyHead parse_npy_head(std::string_view bytes);

/// Returns use(T{}), for the type T of such elements. A boolean is a byte.
template <class Use>
auto with_npy_type(std::string_view type, const Use& use) {
  if (type == "<f4") return use(float{});
  if (type == "<f8") return use(double{});
  if (type == "|i1") return use(std::int8_t{});
  if (type == "<i2") return use(std::int16_t{});
  if (type == "<i4") return use(std::int32_t{});
  if (type == "<i8") return use(std::int64_t{});
  if (type == "|u1" || type == "|b1") return use(std::uint8_t{});
  if (type == "<u2") return use(std::uint16_t{});
  if (type == "<u4") return use(std::uint32_t{});
  if (type == "<u8") return use(std::uint64_t{});
  refuse("its numbers are of type {}; save them as float32 or float64", shown(type));
}

}  // namespace halfstep
