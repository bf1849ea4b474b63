#pragma once

// Which of a table's columns are the user, the item, the value and the time.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "halfstep/tables.hpp"

namespace halfstep {

enum class Contents : std::uint8_t { kNumbers, kTimes, kText, kEmpty };

/// What a sample of a column's cells holds.
Contents contents_of(std::span<const std::string> cells);

/// Columns count from 0, and -1 is none.
struct Columns {
  int user = -1;
  int item = -1;
  int value = -1;
  int time = -1;
  ValueKind values = ValueKind::kNone;
  /// The choice in words.
  std::string description;
};

/// A column whose name starts so is never taken for the user, the item or the value unasked.
inline constexpr std::string_view kSetAside = "input_";

/// How many of the cells are names that find_columns would know.
int count_known_names(std::span<const std::string> cells, const ReadOptions& options);

/// `names` has an empty name for each column of a table without a header.
/// Throws InputError if there is doubt.
Columns find_columns(std::span<const std::string> names, const std::function<Contents(int)>& contents,
                     const ReadOptions& options);

}  // namespace halfstep
