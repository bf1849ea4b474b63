#include "cli/spelling.hpp"

#include <algorithm>
#include <vector>

namespace halfstep::cli {
namespace {

/// Neither dashes, underscores nor capitals are mistakes that count.
std::string letters_of(std::string_view word) {
  std::string letters;
  for (const unsigned char letter : word) {
    if (letter != '-' && letter != '_') letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

/// How many letters must be added, dropped, changed, or swapped with a neighbour.
std::size_t edits_between(const std::string& a, const std::string& b) {
  // edits[i][j] is for the first i letters of a and the first j of b.
  std::vector edits(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = edits[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      best = std::min(
          {edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = std::min(best, edits[i - 2][j - 2] + 1);
    }
  }
  return edits[a.size()][b.size()];
}

}  // namespace

std::optional<std::string> suggestion(std::string_view word, std::span<const std::string> known) {
  constexpr std::size_t kLongestWord = 64;
  const std::string given = letters_of(word.substr(0, kLongestWord));
  // A third of the letters may be wrong.
  std::size_t fewest = given.size() / 3 + 1;
  std::optional<std::string> best;
  for (const std::string& candidate : known) {
    const std::string letters = letters_of(candidate);
    // It would do the opposite of what was meant.
    if (given == "no" + letters || letters == "no" + given) continue;
    const bool shortened = given.size() >= 3 && letters.size() > given.size() && letters.starts_with(given);
    const std::size_t edits = shortened ? 1 : edits_between(given, letters);
    if (edits >= fewest) continue;
    fewest = edits;
    best = "; did you mean " + candidate + '?';
  }
  return best;
}

}  // namespace halfstep::cli
