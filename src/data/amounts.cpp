#include "data/amounts.hpp"

#include <algorithm>
#include <array>

namespace halfstep {
namespace {

// The single bytes are as a spreadsheet on Windows saves them.
constexpr auto kSigns = std::to_array<std::string_view>(
    {"$",   "€",   "£",   "¥",   "￥",  "₹",   "₩",   "₽",   "₺",    "R$",   "US$",
     "kr",  "zł",  "Kč",  "USD", "EUR", "GBP", "CHF", "JPY", "CNY",  "INR",  "CAD",
     "AUD", "BRL", "SEK", "NOK", "DKK", "PLN", "CZK", "%",   "\x80", "\xA3", "\xA5"});
constexpr std::array<std::string_view, 6> kThousandsMarks{" ", "\u00A0", "\u202F", "\xA0", "'", "’"};

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool take_first(std::string_view& text, std::string_view start) {
  const bool has = text.starts_with(start);
  text.remove_prefix(has ? start.size() : 0);
  return has;
}

bool take_last(std::string_view& text, std::string_view end) {
  const bool has = text.ends_with(end);
  text.remove_suffix(has ? end.size() : 0);
  return has;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

/// kTake() removes a text from one end of the word.
template <auto kTake>
void take_sign(std::string_view& word) {
  const auto takes = [&](std::string_view text) { return kTake(word, text); };
  if (!std::ranges::any_of(kSigns, takes)) return;
  while (std::ranges::any_of(kThousandsMarks, takes)) {
  }
}

std::string_view without_currency(std::string_view word) {
  if (!word.empty() && !is_digit(word.front())) take_sign<take_first>(word);
  if (!word.empty() && !is_digit(word.back())) take_sign<take_last>(word);
  return word;
}

std::optional<std::string> read_amount(std::string_view word, Decimal decimal) {
  std::string plain = take_first(word, "-") ? "-" : "";
  word = without_currency(word);
  if (plain.empty() && take_first(word, "-")) plain = "-";
  const std::string_view lead = take_digits(word);
  const char* point = decimal == Decimal::kPoint ? "." : ",";
  const bool bare_fraction = word.size() > 1 && word.starts_with(point) && is_digit(word[1]);
  if (lead.empty() && !bare_fraction) return std::nullopt;
  plain += lead.empty() ? "0" : lead;

  const auto takes = [&](std::string_view mark) { return take_first(word, mark); };
  std::size_t group = 0;
  while (takes(decimal == Decimal::kPoint ? "," : ".") || std::ranges::any_of(kThousandsMarks, takes)) {
    const std::string_view digits = take_digits(word);
    // India has groups of two before the last.
    const bool fits = digits.size() == 3 || (digits.size() == 2 && group != 3 && decimal == Decimal::kPoint);
    if (!fits || lead.size() > 3 || lead[0] == '0') return std::nullopt;
    group = digits.size();
    plain += digits;
  }
  if (group == 2) return std::nullopt;
  if (takes(point) && !takes("-")) (plain += '.') += take_digits(word);
  return word.empty() ? std::optional(plain) : std::nullopt;
}

}  // namespace

void DecimalPoll::hear(std::string_view word) {
  const std::optional<std::string> by_point = read_amount(word, Decimal::kPoint);
  const std::optional<std::string> by_comma = read_amount(word, Decimal::kComma);
  lead_of_point_ += (by_point ? 1 : 0) - (by_comma ? 1 : 0);
  if (by_point && by_comma && *by_point != *by_comma && without_currency(word) != word &&
      !word.ends_with('%'))
    lead_among_prices_ += by_point->size() < by_comma->size() ? 1 : -1;
}

std::optional<std::string> plain_amount(std::string_view word, Decimal usual) {
  std::optional<std::string> plain = read_amount(word, usual);
  return plain ? plain : read_amount(word, usual == Decimal::kPoint ? Decimal::kComma : Decimal::kPoint);
}

}  // namespace halfstep
