// The header of a Matrix Market file in coordinate form.
// Its entries are then space-separated text like any other.

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "tables/dialect.hpp"
#include "tables/records.hpp"

namespace halfstep {
namespace {

/// Far above what the memory of any cluster would hold as text.
constexpr double kMostEntries = 1e11;

std::vector<std::string> lower_case_words(const RecordScanner& scanner) {
  std::vector<std::string> words;
  for (const Field& field : scanner.fields()) {
    std::ranges::transform(field.raw, std::back_inserter(words.emplace_back()),
                           [](unsigned char byte) { return static_cast<char>(std::tolower(byte)); });
  }
  return words;
}

Offset size_from(const std::string& word, double limit, const char* what) {
  const double size = to_number(word, Decimal::kPoint).value_or(-1);
  if (!(size >= 0) || size != std::floor(size))
    refuse("its number of {}, {}, is not a whole number", what, shown(word));
  if (size > limit) refuse("its header claims {} {}, and the limit is {:.0f}", word, what, limit);
  return static_cast<Offset>(size);
}

}  // namespace

Dialect matrix_market_dialect(std::string_view head, const ReadOptions& options) {
  RecordScanner scanner(head, kSpaces);
  scanner.next();
  std::vector<std::string> banner = lower_case_words(scanner);
  banner.resize(5);
  const std::string& field = banner[3];
  const std::string& symmetry = banner[4];
  if (banner[1] != "matrix" || banner[2] != "coordinate" ||
      (field != "pattern" && field != "integer" && field != "real") ||
      (symmetry != "general" && symmetry != "symmetric" && symmetry != "skew-symmetric")) {
    refuse("a Matrix Market file must be a coordinate matrix of pattern, integer or real entries");
  }

  std::vector<std::string> sizes{""};
  while ((sizes[0].empty() || sizes[0].starts_with('%')) && scanner.next()) sizes = lower_case_words(scanner);
  if (sizes.size() != 3) refuse("its Matrix Market header has no line of rows, columns and entries");
  constexpr double kMostIds = std::numeric_limits<Index>::max();
  MatrixMarket matrix{size_from(sizes[0], kMostIds, "rows"), size_from(sizes[1], kMostIds, "columns"),
                      size_from(sizes[2], kMostEntries, "entries")};
  if (symmetry != "general") matrix.mirror = symmetry == "symmetric" ? 1 : -1;

  Dialect dialect;
  dialect.separator = kSpaces;
  dialect.width = field == "pattern" ? 2 : 3;
  dialect.columns =
      find_columns(std::vector<std::string>(dialect.width), [](int) { return Contents::kNumbers; }, options);
  dialect.start = scanner.position();
  dialect.matrix = matrix;
  dialect.description =
      fmt::format("Matrix Market, {} and {}; {}", field, symmetry, dialect.columns.description);
  return dialect;
}

}  // namespace halfstep
