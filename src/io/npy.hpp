#pragma once

// NumPy's .npy format, version 1.0, in C order.

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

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

}  // namespace halfstep
