#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/cells.hpp"
#include "data/columns.hpp"
#include "io/market_header.hpp"

namespace halfstep {

/// How to read one text file.
struct Dialect {
  std::string separator;
  Decimal decimal = Decimal::kPoint;
  /// Fields in a record; 0 if the file has no records.
  int width = 0;
  /// Empty without a header.
  std::vector<std::string> header;
  Columns columns;
  /// Bytes before the first record.
  std::size_t start = 0;
  /// Whether a line break was seen inside a field, so that the file cannot be cut at any line.
  bool multiline = false;
  std::optional<MarketHeader> matrix;
  /// All this in words.
  std::string description;
};

/// Works it out from the first bytes of a file, which are all of it if `whole`.
/// Throws InputError if there is doubt.
Dialect find_dialect(std::string_view head, bool whole, const ReadOptions& options);

/// For a head that starts with "%%MatrixMarket".
Dialect matrix_market_dialect(std::string_view head, const ReadOptions& options);

}  // namespace halfstep
