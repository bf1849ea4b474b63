#include "tables/headings.hpp"

#include <algorithm>

#include "tables/records.hpp"

namespace halfstep {

std::optional<Heading> next_heading(std::string_view text, std::size_t from) {
  constexpr std::size_t kNowhere = std::string_view::npos;
  // A spreadsheet pads the line with separators.
  constexpr std::string_view kPadding = " \t,;|\"";
  for (std::size_t colon = text.find(':', from); colon != kNowhere; colon = text.find(':', from)) {
    const std::size_t begin = text.find_last_of("\r\n", colon) + 1;
    const std::size_t end = std::min(text.find_first_of("\r\n", colon), text.size());
    from = std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size());
    const std::size_t first = text.find_first_not_of(" \t\"", begin);
    const std::string_view id = trimmed(text.substr(first, colon - first));
    if (!id.empty() && id.find_first_of(kPadding) == kNowhere &&
        std::min(text.find_first_not_of(kPadding, colon + 1), end) == end)
      return Heading{id, begin, from};
  }
  return std::nullopt;
}

bool is_numbered_heading(std::string_view line) {
  const std::optional<Heading> heading = next_heading(line);
  return heading && heading->begin == 0 &&
         heading->id.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace halfstep
