#include "tables/records.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace halfstep {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_space(char byte) { return byte == ' ' || byte == '\t'; }

std::size_t count_of(std::string_view text, char wanted) {
  // Counted in bytes a run at a time, which vectorises to the full width.
  std::size_t total = 0;
  for (; !text.empty(); text.remove_prefix(std::min<std::size_t>(text.size(), 224))) {
    std::uint8_t count = 0;
    for (const char byte : text.substr(0, 224)) count += byte == wanted ? 1 : 0;
    total += count;
  }
  return total;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::size_t count_line_ends(std::string_view text) {
  return count_of(text, text.find('\n') != kNowhere ? '\n' : '\r');
}

void refuse_width(std::ptrdiff_t fields, std::ptrdiff_t expected) {
  refuse("it has {} field{} where {} are expected", fields, fields == 1 ? "" : "s", expected);
}

std::string Field::text() const {
  std::string text;
  const std::string_view inner = trimmed(raw);
  for (std::size_t i = 0; i < inner.size(); ++i) {
    const char next = i + 1 < inner.size() ? inner[i + 1] : '\0';
    if (quoting == Quoting::kDoubled && inner[i] == '"') ++i;
    if (quoting == Quoting::kBackslash && inner[i] == '\\' && (next == '"' || next == '\\')) ++i;
    text += inner[i];
  }
  return text;
}

bool RecordScanner::is_padding(std::size_t at) const {
  return at < text_.size() && is_space(text_[at]) && (separator_ == kSpaces || text_[at] != separator_[0]);
}

std::size_t RecordScanner::after_padding(std::size_t at) const {
  while (is_padding(at)) ++at;
  return at;
}

bool RecordScanner::ends_field(std::size_t at) const {
  if (at == text_.size() || is_line_end(text_[at])) return true;
  return separator_ == kSpaces ? is_space(text_[at])
                               : text_[at] == separator_[0] && text_.substr(at).starts_with(separator_);
}

std::size_t RecordScanner::closing_quote(std::size_t open, Field::Quoting quoting, std::size_t limit) const {
  for (std::size_t at = open + 1; at < limit; ++at) {
    const bool doubled = quoting == Field::Quoting::kDoubled && text_.substr(at).starts_with("\"\"");
    if (doubled || (quoting == Field::Quoting::kBackslash && text_[at] == '\\')) {
      ++at;
    } else if (text_[at] == '"') {
      return ends_field(at + 1) || ends_field(after_padding(at + 1)) ? at : kNowhere;
    }
  }
  return kNowhere;
}

Field RecordScanner::scan_field() {
  using enum Field::Quoting;
  const std::size_t start = at_ = after_padding(at_);
  if (start < text_.size() && text_[start] == '"') {
    // The reading that closes the field soonest wins: on this line, and only then on a later one.
    const auto line_end = static_cast<std::size_t>(
        std::find_if(text_.begin() + start, text_.end(), is_line_end) - text_.begin());
    const std::size_t quote = text_.substr(0, line_end).rfind('"');
    const bool inner_quotes_only = count_of(text_.substr(start, line_end - start), '"') % 2 == 0 &&
                                   text_[quote - (quote > 0 ? 1 : 0)] != '\\';
    for (const std::size_t limit :
         {line_end, inner_quotes_only ? line_end : std::min(text_.size(), start + kLongestRecord)}) {
      for (const Field::Quoting quoting : {kDoubled, kBackslash}) {
        if (const std::size_t close = closing_quote(start, quoting, limit); close != kNowhere) {
          at_ = close + 1;
          return {text_.substr(start + 1, close - start - 1), quoting};
        }
      }
    }
    if (!inner_quotes_only) {
      at_ = line_end;
      return {text_.substr(start, line_end - start), kUnclosed};
    }
    // The quotes are part of the text, as in: "Weird Al" Yankovic
  }
  while (!ends_field(at_)) ++at_;
  return {text_.substr(start, at_ - start), kNone};
}

bool RecordScanner::next() {
  if (at_ == text_.size()) return false;
  fields_.clear();
  while (true) {
    fields_.push_back(scan_field());
    at_ = after_padding(at_);
    if (at_ == text_.size() || is_line_end(text_[at_])) break;
    if (separator_ != kSpaces) at_ += separator_.size();
  }
  if (at_ < text_.size()) at_ += text_.substr(at_).starts_with("\r\n") ? 2 : 1;
  return true;
}

std::string rewrite(std::string_view text, std::string_view separator) {
  std::string out;
  out.reserve(text.size() + text.size() / 4);
  for (RecordScanner scanner(text, separator); scanner.next(); out.back() = '\n') {
    for (const Field& field : scanner.fields()) {
      if (field.quoting == Field::Quoting::kUnclosed) refuse("a quote is not closed");
      const auto special = [](char byte) {
        return byte == '"' || byte == kUnitSeparator || is_line_end(byte);
      };
      if (field.quoting != Field::Quoting::kBackslash && std::ranges::none_of(field.raw, special)) {
        out += field.raw;
      } else {
        out += '"';
        for (const char byte : field.text()) out.append(byte == '"' ? 2 : 1, byte);
        out += '"';
      }
      out += kUnitSeparator;
    }
  }
  return out;
}

}  // namespace halfstep
