// Below its header, a Matrix Market file in coordinate form is space-separated text like any other.

#include "base/fail.hpp"
#include "tables/dialect.hpp"
#include "tables/records.hpp"

namespace halfstep {

Dialect matrix_market_dialect(std::string_view head, const ReadOptions& options) {
  check_layout_is_rows(options);
  const MarketHeader header = parse_market_header(head);
  if (!header.sparse) refuse("a Matrix Market file must be a coordinate matrix to be read as interactions");
  // Entries are read by lines, so the sizes must end theirs.
  RecordScanner rest_of_line(head.substr(header.end), kSpaces);
  if (rest_of_line.next() && !MarketWords(rest_of_line.fields()[0].raw).next().empty())
    refuse("{}", kNoMarketSizes);

  Dialect dialect;
  dialect.separator = kSpaces;
  dialect.width = header.pattern() ? 2 : 3;
  dialect.columns.names.resize(dialect.width);
  static_cast<Columns&>(dialect.columns) =
      find_columns(dialect.columns.names, [](int) { return Contents::kNumbers; }, options);
  dialect.start = header.end + rest_of_line.position();
  dialect.matrix = header;
  dialect.description = fmt::format("Matrix Market, {} and {}", header.field, header.symmetry);
  return dialect;
}

}  // namespace halfstep
