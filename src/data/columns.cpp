#include "data/columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "data/cells.hpp"
#include "data/column_names.hpp"

namespace halfstep {
namespace {

using Of = ColumnName::Of;

const char* flag_that_needs_times(const Preparation& preparation) {
  return !preparation.since.empty() ? "--since" : !preparation.until.empty() ? "--until" : "--half-life";
}

class Finder {
 public:
  Finder(std::span<const std::string> names, const std::function<Contents(int)>& contents, int of_folders)
      : names_(names),
        contents_(contents),
        own_(count() - of_folders),
        free_(names.size(), true),
        meanings_(names.begin(), names.end()),
        numbered_(is_numbered_header(names.first(own_))),
        headed_(!numbered_ && !std::ranges::all_of(names.first(own_), &std::string::empty)) {}

  Columns find(const ReadOptions& options) && {
    const Preparation& preparation = options.preparation;
    const bool weighs_events =
        !preparation.event_weights.empty() && (!options.events_optional || has_events(preparation));
    const bool seeks_value = options.value_column.empty() && !weighs_events;
    found_.user = given(options.user_column, "--user-column");
    found_.item = given(options.item_column, "--item-column");
    warn_if_swapped();
    if (options.value_column != "none") found_.value = given(options.value_column, "--value-column");
    if (options.time_column != "none") found_.time = given(options.time_column, "--time-column");
    if (weighs_events) found_.event = given(preparation.event_column, "--event-column");
    if (own_ > 2 && names_[0] == "user" && names_[1] == "item") {
      for (int i = 0; i < own_; ++i) free_[i] = free_[i] && !names_[i].starts_with(kSetAside);
    }

    if (found_.user < 0) found_.user = best("--user-column", [&](int i) { return id_rank(i, Of::kUser); });
    if (found_.item < 0) found_.item = best("--item-column", [&](int i) { return id_rank(i, Of::kItem); });
    if (seeks_value) found_.value = best("--value-column", [&](int i) { return names_value(i) ? 1 : 0; });
    if (found_.time < 0) found_.time = first([&](int i) { return i < own_ && meanings_[i].is_time(); });
    if (weighs_events && found_.event < 0)
      found_.event = best("--event-column", [&](int i) { return meanings_[i].event_rank(); });

    const bool by_codes =
        found_.user < 0 && found_.item < 0 && coded_id(Of::kUser) >= 0 && coded_id(Of::kItem) >= 0;
    if (found_.user < 0) found_.user = take(by_codes ? coded_id(Of::kUser) : unnamed_id(Of::kUser));
    if (found_.item < 0) found_.item = take(by_codes ? coded_id(Of::kItem) : unnamed_id(Of::kItem));
    if (found_.user < 0 || found_.item < 0)
      refuse("it needs a user column and an item column, and has {}", listed());
    if (found_.time < 0) found_.time = first([&](int i) { return holds_times(i); });
    if (found_.value < 0 && seeks_value) found_.value = headed_ ? guessed_value() : next_value();
    // It was sought all the same, lest it be taken for something else.
    if (options.time_column == "none") found_.time = -1;

    if (weighs_events && found_.event < 0)
      refuse("--event-weights needs a column of events, and it has {}; --event-column names one", listed());
    if (preparation.needs_times() && found_.time < 0) {
      const bool may_be_the_models = options.events_optional && !preparation.has_window();
      refuse("{} needs a column of times, and it has {}; --time-column names one{}",
             flag_that_needs_times(preparation), listed(),
             may_be_the_models ? ", and --half-life none leaves out the model's decay" : "");
    }
    if (found_.value >= 0) {
      const bool counts = weighs_events || meanings_[found_.value].values() == ValueKind::kCount;
      found_.values = counts ? ValueKind::kCount : ValueKind::kRating;
    }
    if (!weighs_events && found_.values != ValueKind::kRating) note_events();
    describe();
    return std::move(found_);
  }

 private:
  [[nodiscard]] int count() const { return static_cast<int>(names_.size()); }
  [[nodiscard]] bool names_value(int i) const {
    return meanings_[i].values() != ValueKind::kNone && (i < own_ || contents_(i) != Contents::kText);
  }
  [[nodiscard]] bool is_row_number(int i) const {
    return numbered_ ? i == 0 : headed_ && meanings_[i].is_row_number();
  }
  [[nodiscard]] bool is_id(int i) const { return meanings_[i].plain().ends_with("id") || is_row_number(i); }
  /// Of the file's own columns, and not of ids.
  [[nodiscard]] bool holds(int i, Contents what) const {
    return i < own_ && !is_id(i) && contents_(i) == what;
  }
  [[nodiscard]] bool holds_times(int i) const {
    return meanings_[i].is_time() || (!is_id(i) && contents_(i) == Contents::kTimes);
  }
  /// Folders such as app=web or client_id=7 seldom hold items or users.
  [[nodiscard]] int id_rank(int i, Of side) const {
    const int rank = meanings_[i].id_rank(side);
    const std::string& name = meanings_[i].plain();
    return i < own_ || name == "user" || name == "userid" || name == "item" || name == "itemid" ? rank : 0;
  }
  [[nodiscard]] std::string label(int i) const {
    return names_[i].empty() ? fmt::format("column {}", i + 1) : shown(names_[i]);
  }

  [[nodiscard]] std::string listed() const {
    if (!headed_) return fmt::format("{} column{} without names", own_, own_ == 1 ? "" : "s");
    std::vector<std::string> labels;
    for (int i = 0; i < std::min(count(), 20); ++i) labels.push_back(label(i));
    return fmt::format("the columns {}", fmt::join(labels, ", "));
  }

  /// The first free column that fits, which stays free.
  template <class Fits>
  [[nodiscard]] int peek(const Fits& fits) const {
    for (int i = 0; i < count(); ++i) {
      if (free_[i] && fits(i)) return i;
    }
    return -1;
  }

  template <class Fits>
  int first(const Fits& fits) {
    return take(peek(fits));
  }

  /// The free column of the highest rank above 0, which must be the only one of that rank.
  /// Folders count only if the file has none.
  template <class Rank>
  int best(const char* flag, const Rank& rank) {
    const int any = peek([&](int i) { return rank(i) > 0; });
    if (any < 0) return -1;
    const int end = any < own_ ? own_ : count();
    int top = 1;
    for (int i = any; i < end; ++i) top = free_[i] ? std::max(top, rank(i)) : top;
    const auto is_top = [&](int i) { return i < end && rank(i) == top; };
    const int chosen = first(is_top);
    if (const int rival = peek(is_top); rival >= 0)
      refuse("either {} or {} could be meant; choose with {}", label(chosen), label(rival), flag);
    return chosen;
  }

  /// By its name or its number from 1. -1 if it is not there.
  [[nodiscard]] int place_of(const std::string& wanted) const {
    auto column = std::ranges::find(names_, wanted) - names_.begin();
    if (const ColumnName name(wanted); column == count() && !name.plain().empty())
      column = std::ranges::find(meanings_, name.plain(), &ColumnName::plain) - meanings_.begin();
    if (int number = 0;
        column == count() && std::from_chars(wanted.data(), wanted.data() + wanted.size(), number).ptr ==
                                 wanted.data() + wanted.size()) {
      column = number > 0 ? number - 1 : -1;
    }
    return column < count() ? static_cast<int>(column) : -1;
  }

  [[nodiscard]] bool has_events(const Preparation& preparation) const {
    if (!preparation.event_column.empty()) return place_of(preparation.event_column) >= 0;
    return peek([&](int i) { return meanings_[i].event_rank() > 0; }) >= 0;
  }

  int given(const std::string& wanted, const char* flag) {
    if (wanted.empty()) return -1;
    const int column = place_of(wanted);
    if (column < 0) refuse("{} {} is not there: it has {}", flag, shown(wanted), listed());
    if (!free_[column]) refuse("{} {} is already taken for something else", flag, shown(wanted));
    return take(column);
  }

  [[nodiscard]] int coded_id(Of side) const {
    return peek([&](int i) { return i < own_ && meanings_[i].identifies(side); });
  }

  void warn_if_swapped() {
    if (found_.user < 0 || found_.item >= 0 || meanings_[found_.user].id_rank(Of::kItem) == 0) return;
    if (peek([&](int i) { return id_rank(i, Of::kUser) > 0; }) < 0) return;
    found_.warnings.push_back(fmt::format(
        "--user-column chooses {}, which seems to hold the items; columns count from 1", label(found_.user)));
  }

  /// Times, and kinds of event: those can only be the items, after their user.
  [[nodiscard]] bool holds_no_ids(int i, Of side) const {
    return (meanings_[i].may_be_time() && contents_(i) == Contents::kTimes) ||
           (meanings_[i].event_rank() == 2 && (side == Of::kUser || i < found_.user));
  }

  /// The next by position, unless its name rules it out.
  int unnamed_id(Of side) {
    const auto is_open = [&](int i) {
      return i < own_ ? !names_value(i) && !is_row_number(i) : meanings_[i].id_rank(side) > 0;
    };
    const int next = peek(is_open);
    if (next < 0 || next >= own_) return next;
    int rival = coded_id(side);
    if (rival < 0) rival = peek([&](int i) { return meanings_[i].id_rank(side) == 2; });
    if (meanings_[next].is_record_id() || meanings_[next].event_rank() == 2 || holds_no_ids(next, side)) {
      if (rival < 0) rival = peek([&](int i) { return meanings_[i].labels(side); });
      if (rival >= 0) return rival;
      const int later = peek([&](int i) { return is_open(i) && !holds_no_ids(i, side); });
      if (later > next) warn_of_place(later, side, "");
      return later;
    }
    if (rival >= 0 && rival != next && !meanings_[next].labels(side))
      warn_of_place(next, side, fmt::format(", though {} could be meant", label(rival)));
    return next;
  }

  void warn_of_place(int column, Of side, const std::string& doubt) {
    found_.warnings.push_back(fmt::format("{0} is taken for the {1} by its place{2}; --{1}-column chooses",
                                          label(column), side == Of::kUser ? "user" : "item", doubt));
  }

  /// With a header: the only other column of numbers that is not a price or a code.
  int guessed_value() {
    const auto is_numeric = [&](int i) { return holds(i, Contents::kNumbers); };
    const int guess = best("--value-column (or --value-column none)",
                           [&](int i) { return !meanings_[i].is_price_or_code() && is_numeric(i) ? 1 : 0; });
    if (guess >= 0) return warn_of_guess(guess);
    if (const int left = peek([&](int i) { return meanings_[i].event_rank() == 0 && is_numeric(i); });
        left >= 0) {
      found_.notes.push_back(
          fmt::format("{} is not taken for the value, since it seems to be a price or a code; --value-column "
                      "would take it",
                      label(left)));
    }
    return -1;
  }

  /// Without a header: the next by position, or the only column of numbers after text such as a title.
  int next_value() {
    const auto is_numeric = [&](int i) { return holds(i, Contents::kNumbers); };
    const int next = first([&](int i) { return is_numeric(i) || holds(i, Contents::kText); });
    if (next < 0 || is_numeric(next)) return next;
    const int later = first(is_numeric);
    if (later < 0 || peek(is_numeric) >= 0) {
      refuse(
          "{} should be the value, but is not a number; pass --header if the first line names the columns, "
          "or else --value-column with another column, or none",
          label(next));
    }
    return warn_of_guess(later);
  }

  int warn_of_guess(int value) {
    found_.warnings.push_back(
        fmt::format("{} is taken for the value by a guess, as the only column of numbers that could be; "
                    "--value-column names the right one, or none",
                    label(value)));
    return value;
  }

  void note_events() {
    int events = peek([&](int i) { return meanings_[i].event_rank() == 2; });
    if (events < 0) events = peek([&](int i) { return meanings_[i].event_rank() == 1; });
    if (events < 0) return;
    found_.notes.push_back(
        fmt::format("every kind of event in {} counts alike; --event-weights weighs them, as in "
                    "--event-weights view=1,purchase=10",
                    label(events)));
  }

  void describe() {
    std::string& text = found_.description;
    text = fmt::format("user is {}, item is {}, {}", label(found_.user), label(found_.item),
                       found_.value >= 0 ? "value is " + label(found_.value) : "no value");
    if (found_.time >= 0) text += ", time is " + label(found_.time);
    if (found_.event >= 0) text += ", event is " + label(found_.event);
  }

  int take(int column) {
    if (column >= 0) free_[column] = false;
    return column;
  }

  std::span<const std::string> names_;
  const std::function<Contents(int)>& contents_;
  /// How many columns the file itself has.
  int own_;
  std::vector<bool> free_;
  std::vector<ColumnName> meanings_;
  bool numbered_;
  bool headed_;
  Columns found_;
};

}  // namespace

Contents contents_of(std::span<const std::string> cells) {
  const auto filled = std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
  if (filled == 0) return Contents::kEmpty;
  if (std::ranges::count_if(cells, looks_like_time) * 10 >= filled * 9) return Contents::kTimes;
  const auto is_number = [](const std::string& cell) { return to_number(cell).has_value(); };
  return std::ranges::count_if(cells, is_number) * 2 >= filled ? Contents::kNumbers : Contents::kText;
}

bool is_numbered_header(std::span<const std::string> cells) {
  while (!cells.empty() && cells.back().empty()) cells = cells.first(cells.size() - 1);
  for (std::size_t i = 1; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i - 1)) return false;
  }
  return cells.size() > 2 && cells[0].empty();
}

int count_known_names(std::span<const std::string> cells, const ReadOptions& options) {
  const ColumnName flags[] = {ColumnName(options.user_column), ColumnName(options.item_column),
                              ColumnName(options.value_column), ColumnName(options.time_column),
                              ColumnName(options.preparation.event_column)};
  return static_cast<int>(std::ranges::count_if(cells, [&](const std::string& cell) {
    const ColumnName name(cell);
    if (name.plain().empty() || to_number(name.plain())) return false;
    const auto names = [&](Of side) { return name.id_rank(side) > 0 || name.identifies(side); };
    return names(Of::kUser) || names(Of::kItem) || name.values() != ValueKind::kNone || name.is_time() ||
           name.event_rank() == 2 ||
           std::ranges::find(flags, name.plain(), &ColumnName::plain) != std::end(flags);
  }));
}

Columns find_columns(std::span<const std::string> names, const std::function<Contents(int)>& contents,
                     const ReadOptions& options, int of_folders) {
  return Finder(names, contents, of_folders).find(options);
}

void check_without_times_and_events(const Preparation& preparation, std::string_view table) {
  if (!preparation.event_weights.empty()) refuse("--event-weights needs events, and {} has none", table);
  if (preparation.needs_times())
    refuse("{} needs times, and {} has none", flag_that_needs_times(preparation), table);
}

}  // namespace halfstep
