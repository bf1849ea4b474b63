#include "cli/toml.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "halfstep/error.hpp"

#define TOML_MAX_NESTED_VALUES 16
#define TOML_ENABLE_FORMATTERS 0  // NOLINT(modernize-macro-to-enum): toml++ reads it
#include <toml++/toml.h>

namespace halfstep::cli {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

/// Where the string that opens at `at` ends, or kNowhere.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const bool many_lines = text.substr(at, 3) == std::string(3, quote);
  const std::string fence(many_lines ? 3 : 1, quote);
  for (at += fence.size(); at < text.size() && (many_lines || text[at] != '\n'); ++at) {
    // The content of a string of many lines may end in quotes.
    if (text.substr(at).starts_with(fence))
      return many_lines ? std::min(text.find_first_not_of(quote, at), text.size()) : at + 1;
    if (quote == '"' && text[at] == '\\') ++at;
  }
  return kNowhere;
}

/// Goes over the text for two things that toml++ cannot do. Its integers have 63 bits, and seeds and ids have
/// more, so long ones are put in quotes. And it limits how deep values nest but not keys, so a key of very
/// many parts would overflow its stack.
std::string prepared(std::string_view text, const std::string& name) {
  constexpr std::size_t kSafeDigits = 18;
  constexpr int kMostDots = 16;
  std::string out;
  int dots = 0;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    const auto refuse = [&](const char* reason) {
      throw InputError(fmt::format("{}, line {}: {}", name, 1 + std::ranges::count(out, '\n'), reason));
    };
    const bool quoted = text[at] == '"' || text[at] == '\'';
    end = quoted ? end_of_string(text, at)
                 : std::clamp(text.find_first_of(text[at] == '#' ? "\n" : "\"'#=,[]{} \t\r\n", at), at + 1,
                              text.size());
    if (end == kNowhere) refuse("a string is not closed");
    const std::string_view word = text.substr(at, end - at);
    if (word == "=" || word == "," || word == "\n") dots = 0;
    if (!quoted && word[0] != '#') dots += static_cast<int>(std::ranges::count(word, '.'));
    if (dots > kMostDots) refuse("a key has too many parts");
    const bool long_integer =
        word.size() > kSafeDigits && word.find_first_not_of("0123456789", word[0] == '-' ? 1 : 0) == kNowhere;
    out += long_integer ? fmt::format("\"{}\"", word) : word;
  }
  return out;
}

class Flattener {
 public:
  explicit Flattener(std::string_view text) : text_(text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
      const bool continues_character = (static_cast<unsigned char>(text[at]) & 0xc0U) == 0x80;
      if (!continues_character) starts_.push_back(at);
      if (text[at] == '\n') line_starts_.push_back(starts_.size());
    }
  }

  void add(const toml::node& node, const std::vector<std::string>& key) {
    const toml::table* table = node.as_table();
    if (table != nullptr && (key.size() < 2 || !table->is_inline())) {
      for (const auto& [name, value] : *table) {
        std::vector<std::string> longer = key;
        longer.emplace_back(name.str());
        add(value, longer);
      }
    } else if (key.size() == 1 && node.is_array_of_tables()) {
      for (const toml::node& element : *node.as_array()) add(element, key);
    } else {
      Setting& setting = settings.emplace_back(Setting{.key = key, .line = node.source().begin.line});
      if (!node.is_array()) return add_value(node, setting);
      for (const toml::node& element : *node.as_array()) add_value(element, setting);
    }
  }

  std::vector<Setting> settings;

 private:
  void add_value(const toml::node& node, Setting& setting) const {
    if (!node.is_value()) {
      setting.nested = true;
    } else if (const auto* string = node.as_string()) {
      setting.values.push_back({string->get(), string->get()});
    } else {
      const std::string text = as_written(node);
      std::string plain =
          node.is_integer() ? std::to_string(node.as_integer()->get()) : text.substr(text[0] == '+' ? 1 : 0);
      std::erase(plain, '_');
      setting.values.push_back({text, plain});
    }
  }

  /// Of a scalar that is no string.
  [[nodiscard]] std::string as_written(const toml::node& node) const {
    const toml::source_position begin = node.source().begin;
    std::string_view text = text_.substr(starts_.at(line_starts_.at(begin.line - 1) + begin.column - 1));
    text = text.substr(0, text.find_first_of(",]}#\r\n"));
    return std::string(text.substr(0, text.find_last_not_of(" \t") + 1));
  }

  std::string_view text_;
  /// toml++ counts columns in characters. These are each character's first byte, and each line's first
  /// character.
  std::vector<std::size_t> starts_;
  std::vector<std::size_t> line_starts_{0};
};

}  // namespace

std::vector<Setting> parse_toml(std::string_view text, const std::string& name) try {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const std::string ready =
      prepared(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0), name);
  Flattener flat(ready);
  flat.add(toml::parse(ready), {});
  std::ranges::stable_sort(flat.settings, {}, &Setting::line);
  return std::move(flat.settings);
} catch (const toml::parse_error& error) {
  throw InputError(
      fmt::format("{}, line {}: this is not TOML. {}", name, error.source().begin.line, error.description()));
}

}  // namespace halfstep::cli
