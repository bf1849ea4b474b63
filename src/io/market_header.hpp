#pragma once

// The words and the header of a Matrix Market file, for dense matrices and for interactions alike.

#include <string>
#include <string_view>

#include "halfstep/array.hpp"

namespace halfstep {

/// The words of a text, without its comments.
class MarketWords {
 public:
  explicit MarketWords(std::string_view text) : rest_(text) {}

  /// Empty at the end of the text.
  std::string_view next();
  /// What follows the last word that was taken.
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  void skip_to(std::size_t at);

  std::string_view rest_;
};

struct MarketHeader {
  /// "pattern", "integer" or "real".
  std::string field;
  /// "general", "symmetric" or "skew-symmetric".
  std::string symmetry;
  /// Coordinate form. Otherwise the file lists every cell, column by column.
  bool sparse = false;
  Offset rows = 0;
  Offset columns = 0;
  /// Of the coordinate form alone.
  Offset entries = 0;
  /// Where its last number ends in the text.
  std::size_t end = 0;

  /// Whether the entries have no values.
  [[nodiscard]] bool pattern() const { return field == "pattern"; }
  /// An entry off the diagonal also stands for its mirror image, times this. 0 in a general matrix.
  [[nodiscard]] int mirror() const { return symmetry == "general" ? 0 : symmetry == "symmetric" ? 1 : -1; }
};

/// For a text that starts with "%%MatrixMarket", after any byte order mark. Throws InputError.
MarketHeader parse_market_header(std::string_view text);

/// What a header without its sizes is refused with.
inline constexpr std::string_view kNoMarketSizes =
    "its Matrix Market header has no line of rows, columns and entries";

}  // namespace halfstep
