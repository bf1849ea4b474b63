// One line of a table: its names, its text, and its range.

#include <fmt/ranges.h>

#include <charconv>
#include <cmath>

#include "base/fail.hpp"
#include "halfstep/option_tables.hpp"

namespace halfstep {
namespace {

/// Unlike strtol, it neither reads "010" as octal nor lets a negative number wrap around.
template <class Number>
OptionValue to_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? number : OptionValue();
}

std::string in_capitals(std::string_view text) {
  std::string capitals;
  for (const unsigned char letter : text) {
    if (std::isblank(letter) == 0) capitals += static_cast<char>(std::toupper(letter));
  }
  return capitals;
}

/// K, M, G and T are powers of 1024, as in Slurm and Docker, with or without B or iB after them.
OptionValue to_size(std::string_view text) {
  double number = 0;
  std::string unit = in_capitals({std::from_chars(text.begin(), text.end(), number).ptr, text.end()});
  const std::size_t power = unit.empty() ? 0 : std::string_view("KMGT").find(unit[0]) + 1;
  unit.erase(0, power > 0 ? 1 : 0);
  number = std::ldexp(number, static_cast<int>(10 * power));
  const bool known_unit = unit.empty() || unit == "B" || (power > 0 && unit == "IB");
  return known_unit && number >= 1 && number < 1e19 ? static_cast<std::uint64_t>(number) : OptionValue();
}

OptionValue to_switch(std::string_view text) {
  constexpr std::array kOn{"TRUE", "T", "YES", "Y", "ON", "ENABLE", "+", ""};
  constexpr std::array kOff{"FALSE", "F", "NO", "N", "OFF", "DISABLE", "-"};
  const std::string word = in_capitals(text);
  if (std::ranges::count(kOn, word) > 0) return true;
  if (std::ranges::count(kOff, word) > 0) return false;
  const OptionValue count = to_number<double>(text);
  return std::holds_alternative<double>(count) ? std::get<double>(count) >= 1 : OptionValue();
}

/// Nothing if the text is no value of the field's kind.
OptionValue to_value(const OptionField& field, const std::string& text) {
  switch (field.kind) {
    case OptionKind::kSwitch: return to_switch(text);
    case OptionKind::kInteger: return to_number<int>(text);
    case OptionKind::kUnsigned: return to_number<std::uint64_t>(text);
    case OptionKind::kNumber: return to_number<double>(text);
    case OptionKind::kSize: return to_size(text);
    case OptionKind::kChoice: return std::ranges::count(field.words, text) > 0 ? text : OptionValue();
    default: return text;
  }
}

struct AsText {
  std::string operator()(std::monostate /*none*/) const { return {}; }
  std::string operator()(const std::vector<std::string>& list) const {
    return fmt::to_string(fmt::join(list, ","));
  }
  std::string operator()(const auto& value) const { return fmt::format("{}", value); }
};

struct IsWithin {
  const OptionRange& range;

  template <class T>
  bool operator()(const T& value) const {
    if constexpr (std::is_arithmetic_v<T>) {
      const auto number = static_cast<double>(value);
      return (range.open_below ? number > range.least : number >= range.least) &&
             (range.open_above ? number < range.most : number <= range.most);
    }
    return true;
  }
};

}  // namespace

std::string Option::flag() const { return group == OptionGroup::kArguments ? name : "--" + name; }

std::string Option::keyword() const {
  std::string underscored = name;
  std::ranges::replace(underscored, '-', '_');
  return underscored;
}

std::string Option::text() const { return std::visit(AsText(), field.get()); }

std::string Option::range_text() const {
  const auto& [least, most, open_below, open_above] = traits.range;
  std::vector<std::string> ends;
  if (std::isfinite(least)) ends.push_back(fmt::format("{} {:g}", open_below ? "above" : "at least", least));
  if (std::isfinite(most)) ends.push_back(fmt::format("{} {:g}", open_above ? "below" : "at most", most));
  if (ends.size() < 2 || open_below || open_above) return fmt::to_string(fmt::join(ends, " and "));
  return fmt::format("from {:g} to {}{:g}", least, most == kMostFactors ? "the limit of " : "", most);
}

void Option::parse(std::span<const std::string> texts) const {
  if (field.kind == OptionKind::kList) return field.set(std::vector(texts.begin(), texts.end()));
  if (texts.size() != 1) refuse("{} takes one value, not {}", flag(), texts.size());
  if (field.kind == OptionKind::kSize && texts[0].empty()) return;  // as an unset shell variable gives it
  const OptionValue value = to_value(field, texts[0]);
  if (std::holds_alternative<std::monostate>(value)) reject(texts[0]);
  field.set(value);
}

void Option::reject(std::string_view given) const {
  std::string wanted = "text";
  switch (field.kind) {
    case OptionKind::kSwitch: wanted = "true or false"; break;
    case OptionKind::kInteger:
    case OptionKind::kUnsigned: wanted = "a whole number in its range"; break;
    case OptionKind::kNumber: wanted = "a number"; break;
    case OptionKind::kSize: wanted = "a size such as 500M or 8G"; break;
    case OptionKind::kChoice: wanted = fmt::format("one of {}", fmt::join(field.words, ", ")); break;
    case OptionKind::kList: wanted = "a list of texts"; break;
    case OptionKind::kText: break;
  }
  refuse("{} needs {}, not {}", flag(), wanted, shown(given));
}

OptionTable joined(std::initializer_list<OptionTable> tables) {
  OptionTable all;
  for (const OptionTable& table : tables) all.insert(all.end(), table.begin(), table.end());
  return all;
}

void check_ranges(const OptionTable& table) {
  for (const Option& option : table) {
    if (std::visit(IsWithin{option.traits.range}, option.field.get())) continue;
    const std::string range = option.range_text();
    refuse("{} must be {}, not {}", option.flag(), range.empty() ? "a number" : range, option.text());
  }
}

}  // namespace halfstep
