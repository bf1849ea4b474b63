#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/cells.hpp"
#include "io/market_header.hpp"
#include "tables/chosen_columns.hpp"

namespace halfstep {

enum class TextForm : std::uint8_t {
  kDelimited,
  /// Delimited, under headings whose id is the first column after the file's own.
  kBlocks,
  kJson,
  kAdjacency,
  kWide
};

/// How to read one text file.
struct Dialect {
  TextForm form = TextForm::kDelimited;
  std::string separator;
  Decimal decimal = Decimal::kPoint;
  /// Fields in a record; 0 if the file has no records.
  int width = 0;
  /// Empty without a header.
  std::vector<std::string> header;
  ChosenColumns columns;
  /// Bytes before the first record.
  std::size_t start = 0;
  /// The file cannot be cut at any line: a field holds a line break, or a row depends on those above it.
  bool sequential = false;
  std::optional<MarketHeader> matrix;
  /// All this but the columns, in words.
  std::string description;
};

/// Works it out from the first bytes of a file, which are all of it if `whole`.
/// Throws InputError if there is doubt.
Dialect find_dialect(std::string_view head, bool whole, const std::vector<FolderKey>& keys,
                     const ReadOptions& options);

/// For a description. `above` lines are passed over.
std::string delimited_text(std::string_view separator, bool headed, std::size_t above);

/// For a head that starts with "%%MatrixMarket".
Dialect matrix_market_dialect(std::string_view head, const ReadOptions& options);

}  // namespace halfstep
