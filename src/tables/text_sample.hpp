#pragma once

// The first records of delimited text, under the separator that suits them best.

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/cells.hpp"
#include "halfstep/tables.hpp"

namespace halfstep {

struct Separator {
  std::string_view text;
  std::string_view name;
  /// Of two that fit equally well, the one that ids and titles are less likely to hold.
  int trust;
};

struct Record {
  std::size_t begin;
  std::size_t end;
  std::vector<std::string> cells;
  /// The heading of a block counts as one.
  bool comment;

  [[nodiscard]] int width() const { return static_cast<int>(cells.size()); }
  [[nodiscard]] auto filled() const {
    return std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
  }
  [[nodiscard]] bool has_number() const {
    return std::ranges::any_of(
        cells, [](const std::string& cell) { return to_number(cell) || looks_like_time(cell); });
  }
};

struct TextSample {
  Separator separator;
  /// Without the blank ones.
  std::vector<Record> records;
  /// How many are not comments.
  int plain = 0;
  /// The most usual of 2 or more, and how many records have it.
  int usual_width = 0;
  int fitting = 0;
  /// The record with known names, if there is one.
  std::optional<std::size_t> header;
};

/// Of the head from `start` on, which is all of the file if `whole`. Throws InputError for a bad --separator.
TextSample sample_text(std::string_view head, std::size_t start, bool whole, const ReadOptions& options);

/// A comment, or a title. A line that starts with a number is neither: it is a row, even if a bad one.
bool is_preamble(const Record& record, int width);

}  // namespace halfstep
