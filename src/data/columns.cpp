#include "data/columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "data/cells.hpp"

namespace halfstep {
namespace {

// Usual names, in lower case without punctuation. Those of users and items may also end in "id".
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

/// "User ID" and RecBole's "user_id:token" both give "userid".
std::string simplified(std::string_view name) {
  std::string plain;
  for (const unsigned char byte : name.substr(0, name.find(':'))) {
    if (std::isalnum(byte) != 0 || byte >= 0x80) plain += static_cast<char>(std::tolower(byte));
  }
  return plain;
}

bool is_among(std::string_view list, const std::string& name) {
  return list.find(' ' + name + ' ') != std::string_view::npos;
}

/// 2 for a name such as "userid", 1 for "user", and 0 for one not on the list.
int id_rank(std::string_view list, const std::string& name) {
  if (name.ends_with("id") && is_among(list, name.substr(0, name.size() - 2))) return 2;
  return is_among(list, name) ? 1 : 0;
}

/// A row number that pandas, R or a database wrote.
bool is_row_number(const std::string& name) {
  return name.empty() || name.starts_with("unnamed") || name.starts_with("indexlevel") ||
         is_among(" index row rowid ", name);
}

class Finder {
 public:
  Finder(std::span<const std::string> names, const std::function<Contents(int)>& contents)
      : names_(names), contents_(contents), free_(names.size(), true) {
    std::ranges::transform(names, std::back_inserter(plain_), simplified);
    headed_ = std::ranges::any_of(names, [](const std::string& name) { return !name.empty(); });
  }

  Columns find(const ReadOptions& options) {
    Columns found;
    const bool wants_value = options.value_column != "none";
    found.user = given(options.user_column, "--user-column");
    found.item = given(options.item_column, "--item-column");
    found.value = wants_value ? given(options.value_column, "--value-column") : -1;
    found.time = options.time_column != "none" ? given(options.time_column, "--time-column") : -1;

    if (found.user < 0)
      found.user = best("--user-column", [&](int i) { return id_rank(kUserNames, plain_[i]); });
    if (found.item < 0)
      found.item = best("--item-column", [&](int i) { return id_rank(kItemNames, plain_[i]); });
    if (found.value < 0 && wants_value)
      found.value = best("--value-column", [&](int i) { return names_value(i) ? 1 : 0; });
    if (found.time < 0) found.time = first([&](int i) { return is_among(kTimeNames, plain_[i]); });

    const auto may_be_id = [&](int i) { return !names_value(i) && !(headed_ && is_row_number(plain_[i])); };
    if (found.user < 0) found.user = first(may_be_id);
    if (found.item < 0) found.item = first(may_be_id);
    if (found.user < 0 || found.item < 0)
      refuse("it needs a user column and an item column, and has {}", listed());
    if (found.time < 0)
      found.time = first([&](int i) { return !is_id(i) && contents_(i) == Contents::kTimes; });
    if (found.value < 0 && wants_value) found.value = unnamed_value();

    if (found.value >= 0)
      found.values = is_among(kCountNames, plain_[found.value]) ? ValueKind::kCount : ValueKind::kRating;
    found.description = fmt::format("user is {}, item is {}, {}", label(found.user), label(found.item),
                                    found.value >= 0 ? "value is " + label(found.value) : "no value");
    if (found.time >= 0) found.description += ", time is " + label(found.time);
    return found;
  }

 private:
  [[nodiscard]] int count() const { return static_cast<int>(names_.size()); }
  [[nodiscard]] bool names_value(int i) const {
    return is_among(kRatingNames, plain_[i]) || is_among(kCountNames, plain_[i]);
  }
  [[nodiscard]] bool is_id(int i) const {
    return headed_ && (plain_[i].ends_with("id") || is_row_number(plain_[i]));
  }
  [[nodiscard]] std::string label(int i) const {
    return names_[i].empty() ? fmt::format("column {}", i + 1) : shown(names_[i]);
  }

  [[nodiscard]] std::string listed() const {
    if (!headed_) return fmt::format("{} column{} without names", count(), count() == 1 ? "" : "s");
    std::vector<std::string> labels;
    for (int i = 0; i < std::min(count(), 20); ++i) labels.push_back(label(i));
    return fmt::format("the columns {}", fmt::join(labels, ", "));
  }

  template <class Fits>
  int first(const Fits& fits) {
    for (int i = 0; i < count(); ++i) {
      if (free_[i] && fits(i)) return take(i);
    }
    return -1;
  }

  /// The free column of the highest rank above 0, which must be the only one of that rank.
  template <class Rank>
  int best(const char* flag, const Rank& rank) {
    int top = 1;
    for (int i = 0; i < count(); ++i) top = free_[i] ? std::max(top, rank(i)) : top;
    const auto is_top = [&](int i) { return rank(i) == top; };
    const int chosen = first(is_top);
    if (const int rival = first(is_top); rival >= 0)
      refuse("either {} or {} could be meant; choose with {}", label(chosen), label(rival), flag);
    return chosen;
  }

  int given(const std::string& wanted, const char* flag) {
    if (wanted.empty()) return -1;
    auto column = std::ranges::find(names_, wanted) - names_.begin();
    if (column == count() && !simplified(wanted).empty())
      column = std::ranges::find(plain_, simplified(wanted)) - plain_.begin();
    if (int number = 0;
        column == count() && std::from_chars(wanted.data(), wanted.data() + wanted.size(), number).ptr ==
                                 wanted.data() + wanted.size()) {
      column = number - 1;
    }
    if (column < 0 || column >= count())
      refuse("{} {} is not there: it has {}", flag, shown(wanted), listed());
    if (!free_[column]) refuse("{} {} is already taken for something else", flag, shown(wanted));
    return take(static_cast<int>(column));
  }

  /// Without a header the value comes next by position. With one, it is the only other column of numbers.
  int unnamed_value() {
    if (headed_) {
      return best("--value-column (or --value-column none)",
                  [&](int i) { return !is_id(i) && contents_(i) == Contents::kNumbers ? 1 : 0; });
    }
    const int next =
        first([&](int i) { return contents_(i) == Contents::kNumbers || contents_(i) == Contents::kText; });
    if (next >= 0 && contents_(next) == Contents::kText) {
      refuse("{} should be the value, but is not a number; pass --value-column with another column, or none",
             label(next));
    }
    return next;
  }

  int take(int column) {
    free_[column] = false;
    return column;
  }

  std::span<const std::string> names_;
  const std::function<Contents(int)>& contents_;
  std::vector<bool> free_;
  std::vector<std::string> plain_;
  bool headed_;
};

}  // namespace

Contents contents_of(std::span<const std::string> cells) {
  const auto filled = std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
  if (filled == 0) return Contents::kEmpty;
  if (std::ranges::count_if(cells, looks_like_time) * 10 >= filled * 9) return Contents::kTimes;
  const auto is_number = [](const std::string& cell) { return to_number(cell).has_value(); };
  return std::ranges::count_if(cells, is_number) * 2 >= filled ? Contents::kNumbers : Contents::kText;
}

int count_known_names(std::span<const std::string> cells, const ReadOptions& options) {
  const std::string flags[] = {options.user_column, options.item_column, options.value_column,
                               options.time_column};
  return static_cast<int>(std::ranges::count_if(cells, [&](const std::string& cell) {
    const std::string name = simplified(cell);
    if (name.empty() || to_number(name)) return false;
    return id_rank(kUserNames, name) > 0 || id_rank(kItemNames, name) > 0 || is_among(kRatingNames, name) ||
           is_among(kCountNames, name) || is_among(kTimeNames, name) ||
           std::ranges::any_of(flags, [&](const std::string& flag) { return simplified(flag) == name; });
  }));
}

Columns find_columns(std::span<const std::string> names, const std::function<Contents(int)>& contents,
                     const ReadOptions& options) {
  return Finder(names, contents).find(options);
}

}  // namespace halfstep
