#pragma once

#include "io/input_files.hpp"

namespace halfstep {

enum class Format : std::uint8_t { kText, kParquet, kArrowFile, kArrowStream, kNpz };

/// By its first bytes, since parts often have no extension.
Format format_of(const InputFile& input);

}  // namespace halfstep
