#pragma once

// The Netflix Prize's files have a line such as "11:" above the rows of each movie.

#include <optional>
#include <string_view>

namespace halfstep {

struct Heading {
  std::string_view id;
  /// Of its line, with the line end.
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// The first line from `from` on that is one word and a colon. A line starts at `from`.
std::optional<Heading> next_heading(std::string_view text, std::size_t from = 0);

/// Whether the line is a heading whose id is digits.
bool is_numbered_heading(std::string_view line);

}  // namespace halfstep
