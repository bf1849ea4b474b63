#include "io/market_header.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/fail.hpp"

namespace halfstep {
namespace {

constexpr std::string_view kBlank = " \t\r\n";
constexpr std::string_view kLineEnds = "\r\n";
constexpr double kLongestSide = std::numeric_limits<Index>::max();
/// Far above what the memory of any cluster would hold as text.
constexpr double kMostEntries = 1e11;

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& byte : lower) byte = static_cast<char>(std::tolower(static_cast<unsigned char>(byte)));
  return lower;
}

/// After the banner's five words, the rest of its line is a remark unless it holds the sizes.
std::string_view without_remark(std::string_view text) {
  const std::string_view line = text.substr(0, text.find_first_of(kLineEnds));
  const std::string_view word = MarketWords(line).next();
  return word.find_first_not_of("+0123456789") == std::string_view::npos ? text : text.substr(line.size());
}

/// Writers of tables may spell a size as 1e+06, or quote it.
Offset size_from(std::string_view word, double limit, const char* what) {
  if (word.empty()) refuse("{}", kNoMarketSizes);
  if (word.size() > 2 && word.front() == '"' && word.back() == '"') word = word.substr(1, word.size() - 2);
  if (word.starts_with('+')) word.remove_prefix(1);
  double size = -1;
  const char* const end = std::from_chars(word.data(), word.data() + word.size(), size).ptr;
  if (end != word.data() + word.size() || !(size >= 0) || size != std::floor(size))
    refuse("its number of {}, {}, is not a whole number", what, shown(word));
  if (size > limit) refuse("its header claims {} {}, and the limit is {:.0f}", word, what, limit);
  return static_cast<Offset>(size);
}

}  // namespace

std::string_view MarketWords::next() {
  skip_to(rest_.find_first_not_of(kBlank));
  while (rest_.starts_with('%')) skip_to(rest_.find_first_not_of(kBlank, rest_.find_first_of(kLineEnds)));
  const std::string_view word = rest_.substr(0, rest_.find_first_of(kBlank));
  skip_to(word.size());
  return word;
}

void MarketWords::skip_to(std::size_t at) { rest_.remove_prefix(std::min(at, rest_.size())); }

MarketHeader parse_market_header(std::string_view text) {
  // The banner's own %% would make it a comment.
  MarketWords banner(text.substr(text.find("%%") + 2));
  banner.next();
  const std::string object = lower_case(banner.next());
  const std::string form = lower_case(banner.next());
  MarketHeader header{lower_case(banner.next()), lower_case(banner.next()), form == "coordinate"};
  // SciPy writes this, though the format has no such field.
  if (header.field == "unsigned-integer") header.field = "integer";
  if (object != "matrix" || !(header.sparse || form == "array") ||
      !(header.field == "real" || header.field == "integer" || (header.sparse && header.pattern())) ||
      !(header.symmetry == "general" || header.symmetry == "symmetric" ||
        header.symmetry == "skew-symmetric"))
    refuse("a Matrix Market file must be a matrix of pattern, integer or real entries");

  MarketWords sizes(without_remark(banner.rest()));
  header.rows = size_from(sizes.next(), kLongestSide, "rows");
  header.columns = size_from(sizes.next(), kLongestSide, "columns");
  if (header.sparse) header.entries = size_from(sizes.next(), kMostEntries, "entries");
  header.end = text.size() - sizes.rest().size();
  return header;
}

}  // namespace halfstep
