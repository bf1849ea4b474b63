#include "data/column_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace halfstep {
namespace {

// Usual names, in lower case without punctuation.
constexpr std::string_view kUserNames =
    " user u uid username customer cust member visitor reviewer account client person player listener "
    "profile buyer author ";
constexpr std::string_view kItemNames =
    " item i iid movie film product prod article book isbn asin parentasin sku stockcode track song artist "
    "album anime game app"
    " video business venue location poi recipe content news joke beer course ";
constexpr std::string_view kRatingNames =
    " rating ratings rate score stars star overall value bookrating userrating grade vote ";
constexpr std::string_view kCountNames =
    " plays playcount playcounts play count counts cnt click clicks weight weights views view listens "
    "listencount purchases"
    " quantity qty visits frequency freq confidence strength hours playtime duration ";
constexpr std::string_view kTimeNames =
    " timestamp time ts date datetime unixtime epoch createdat updatedat ratedat eventtime unixreviewtime "
    "tdat invoicedate ";
constexpr std::string_view kEventNames = " event action behavior behaviour interaction activity ";
constexpr std::string_view kRecordNames =
    " review rating event interaction transaction order invoice record line log ";

/// A name that ends in one of these is a price or a code.
constexpr std::string_view kPriceAndCodeEndings = " price cost revenue code zip year category type ";
/// So is one with such a word, unless another is a value's, as in "paid_views".
constexpr std::string_view kPriceWords =
    " price cost revenue amount amt subtotal sales spend paid payment fee tax discount profit margin usd eur "
    "gbp ";
/// These count as the last word alone: "session_minutes" and "times_per_week" are measures.
constexpr std::string_view kCodeWords =
    " total spent code zip postal phone lat latitude lon lng longitude age gender sex year quarter month "
    "week "
    "weekday day dow hour category cat class genre brand department dept aisle store shop channel region "
    "country city type kind status version session position no nr number key ";

bool is_among(std::string_view list, std::string_view name) {
  return !name.empty() && list.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

/// Whether the name is one of `starts` and then one of `endings`. Empty `starts` stand for anything.
bool is_joined(std::string_view name, std::string_view starts, std::string_view endings) {
  constexpr std::size_t kLongestEnding = 12;
  for (std::size_t cut = name.size() - std::min(name.size(), kLongestEnding); cut < name.size(); ++cut) {
    if (is_among(endings, name.substr(cut)) && (starts.empty() || is_among(starts, name.substr(0, cut))))
      return true;
  }
  return false;
}

ValueKind values_named(std::string_view name) {
  if (is_among(kCountNames, name)) return ValueKind::kCount;
  return is_among(kRatingNames, name) ? ValueKind::kRating : ValueKind::kNone;
}

std::string_view names_of(ColumnName::Of side) {
  return side == ColumnName::Of::kUser ? kUserNames : kItemNames;
}

}  // namespace

ColumnName::ColumnName(std::string_view name) : words_(1) {
  unsigned char before = 0;
  for (const unsigned char byte : name.substr(0, name.find(':'))) {
    const bool kept = std::isalnum(byte) != 0 || byte >= 0x80;
    if (!kept || (std::islower(before) != 0 && std::islower(byte) == 0)) words_.emplace_back();
    before = byte;
    if (!kept) continue;
    plain_ += static_cast<char>(std::tolower(byte));
    words_.back() += plain_.back();
  }
}

bool ColumnName::extends(Of side, std::string_view endings) const {
  return is_joined(plain_, names_of(side), endings);
}

int ColumnName::id_rank(Of side) const {
  return extends(side, " id ") ? 2 : is_among(names_of(side), plain_) ? 1 : 0;
}

bool ColumnName::identifies(Of side) const {
  return extends(side, " email emailaddress login number no nr key code uuid guid hash idx index ");
}

bool ColumnName::labels(Of side) const { return extends(side, " name title "); }

bool ColumnName::is_row_number() const {
  return plain_.empty() || plain_.starts_with("unnamed") || plain_.starts_with("indexlevel") ||
         is_among(" index row rowid ", plain_);
}

bool ColumnName::is_record_id() const {
  return plain_ == "id" || is_joined(plain_, kRecordNames, " id no number uuid ");
}

ValueKind ColumnName::values() const { return values_named(plain_); }

bool ColumnName::is_price_or_code() const {
  const auto names_value = [](const std::string& word) { return values_named(word) != ValueKind::kNone; };
  const auto names_price = [](const std::string& word) { return is_among(kPriceWords, word); };
  const bool is_measure = words_.size() > 1 && (words_.end()[-2] == "per" || words_.front() == "time");
  const bool has_word =
      std::ranges::any_of(words_, names_price) || (is_among(kCodeWords, words_.back()) && !is_measure);
  return event_rank() == 2 || is_joined(plain_, "", kPriceAndCodeEndings) ||
         (has_word && std::ranges::none_of(words_, names_value));
}

bool ColumnName::is_time() const { return is_among(kTimeNames, plain_); }

bool ColumnName::may_be_time() const {
  return is_among(" timestamp time ts date datetime day at ", words_.back());
}

int ColumnName::event_rank() const {
  if (is_joined(plain_, kEventNames, " type name kind ")) return 2;
  return is_among(kEventNames, plain_) ? 1 : 0;
}

}  // namespace halfstep
