#pragma once

#include <string_view>

#include "tables/dialect.hpp"
#include "tables/sink.hpp"

namespace halfstep {

/// Whole records of a text file.
struct TextBlock {
  std::string_view text;
  /// Of its first byte in the file.
  Offset offset = 0;
  Offset line = 1;
  /// In a file with headings, the id of the one above rows that have none among them.
  std::string_view heading;
};

/// Parses the block into the sink, which is told of each row that cannot be read.
void parse_block(const TextBlock& block, const Dialect& dialect, Sink& sink);

}  // namespace halfstep
