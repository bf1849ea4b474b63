#pragma once

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "tables/records.hpp"

namespace halfstep::cli {

/// CLI11's TOML reader takes a # within a string for a comment, and knows no escapes. So it is given the text
/// with each string replaced by its number, and the strings are put back afterwards.
class HiddenStrings {
 public:
  std::string hide(std::string_view text) {
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    std::string masked;
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
      const char first = text[end = at];
      if (first == '#') {
        end = std::min(text.find('\n', at), text.size()) - 1;
      } else if (first == '"' || first == '\'') {
        for (++end; end < text.size() && text[end] != first && text[end] != '\n';)
          end += text[end] == '\\' && first == '"' ? 2 : 1;
        masked += kMark + std::to_string(strings_.size());
        strings_.push_back(unquoted(text.substr(at, end + 1 - at)));
      } else {
        masked += first;
      }
    }
    return masked;
  }

  void restore(std::string& word) const {
    if (word.starts_with(kMark)) word = strings_.at(std::stoul(word.substr(1)));
  }

 private:
  static constexpr char kMark = '\x01';

  /// Between double quotes, TOML's escapes are JSON's.
  static std::string unquoted(std::string_view quoted) {
    if (quoted.size() >= 2 && quoted.front() == '\'' && quoted.back() == '\'')
      return std::string(quoted.substr(1, quoted.size() - 2));
    const auto string = nlohmann::json::parse(quoted, nullptr, false);
    if (!string.is_string())
      refuse("the job file has a string that is not closed or has a bad escape: {}", shown(quoted));
    return string;
  }

  std::vector<std::string> strings_;
};

}  // namespace halfstep::cli
