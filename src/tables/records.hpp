#pragma once

// Finds records and fields in delimited text: to work out a dialect, to cut blocks, and to rewrite what
// Arrow's parser does not take.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace halfstep {

inline constexpr std::size_t kLongestRecord = std::size_t{1} << 20;
inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
/// As a separator, any run of spaces and tabs.
inline constexpr std::string_view kSpaces = " ";
/// What rewrite() separates fields with.
inline constexpr char kUnitSeparator = '\x1f';

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

struct Field {
  enum class Quoting : std::uint8_t { kNone, kDoubled, kBackslash, kUnclosed };

  /// Without its quotes.
  std::string_view raw;
  Quoting quoting = Quoting::kNone;

  /// Unescaped and trimmed.
  [[nodiscard]] std::string text() const;
};

std::string_view trimmed(std::string_view text);
inline bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }
inline bool is_comment(std::string_view line) {
  return line.starts_with('#') || line.starts_with('%') || line.starts_with("//");
}
/// LF, CRLF and a lone CR each end one line.
std::size_t count_line_ends(std::string_view text);

/// Throws InputError for a record of another width than its table.
[[noreturn]] void refuse_width(std::ptrdiff_t fields, std::ptrdiff_t expected);

class RecordScanner {
 public:
  RecordScanner(std::string_view text, std::string_view separator) : text_(text), separator_(separator) {}

  /// Reads the next record, which may be an empty line. False at the end of the text.
  bool next();
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  /// Where the next record starts.
  [[nodiscard]] std::size_t position() const { return at_; }

 private:
  Field scan_field();
  /// Where the field that a quote opens at `open` is closed, or npos.
  [[nodiscard]] std::size_t closing_quote(std::size_t open, Field::Quoting quoting, std::size_t limit) const;
  [[nodiscard]] bool is_padding(std::size_t at) const;
  [[nodiscard]] bool ends_field(std::size_t at) const;
  [[nodiscard]] std::size_t after_padding(std::size_t at) const;

  std::string_view text_;
  std::string_view separator_;
  std::size_t at_ = 0;
  std::vector<Field> fields_;
};

/// The same records with kUnitSeparator between fields and quotes doubled.
/// Throws InputError for an unclosed quote.
std::string rewrite(std::string_view text, std::string_view separator);

}  // namespace halfstep
