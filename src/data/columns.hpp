#pragma once

// Which of a table's columns are the user, the item, the value, the time and the kind of event.

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "halfstep/tables.hpp"

namespace halfstep {

inline constexpr int kSampleRows = 500;

/// The first cells of one of the file's columns, as text: so many, or as many as are at hand. A null is
/// empty.
using Sample = std::function<std::vector<std::string>(int column, int rows)>;

enum class Contents : std::uint8_t { kNumbers, kTimes, kText, kEmpty };

/// What a sample of a column's cells holds.
Contents contents_of(std::span<const std::string> cells);

/// Columns count from 0, and -1 is none.
struct Columns {
  int user = -1;
  int item = -1;
  int value = -1;
  int time = -1;
  /// Only if events are to be weighed.
  int event = -1;
  ValueKind values = ValueKind::kNone;
  /// The choice in words.
  std::string description;
  /// What else the user should hear of it.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

/// After the columns "user" and "item", as split writes them, one whose name starts so is never taken
/// unasked.
inline constexpr std::string_view kSetAside = "input_";

/// What pandas writes above columns without names: an empty cell for its index, and then 0, 1, 2.
bool is_numbered_header(std::span<const std::string> cells);

/// How many of the cells are names that find_columns would know.
int count_known_names(std::span<const std::string> cells, const ReadOptions& options);

/// `names` has an empty name for each column of a table without a header. The last `of_folders` come from
/// key=value folders: they yield to the file's own, and are never a guess. Throws InputError if there is
/// doubt, or no column that the preparation needs.
Columns find_columns(std::span<const std::string> names, const std::function<Contents(int)>& contents,
                     const ReadOptions& options, int of_folders = 0);

/// For a table that has neither. Throws InputError, naming the flag, if the preparation needs one.
void check_without_times_and_events(const Preparation& preparation, std::string_view table);

}  // namespace halfstep
