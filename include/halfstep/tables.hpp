#pragma once

// Table files, through Apache Arrow. Link halfstep::tables for these.

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "halfstep/context.hpp"
#include "halfstep/interactions.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

/// A row for each pair; a user and then their items; or a row for each user and a column for each item.
enum class TableLayout : std::uint8_t { kRows, kAdjacency, kWide };
template <>
inline constexpr std::array kNames<TableLayout> = {"rows", "adjacency", "wide"};

/// Of a date such as 01/02/2024.
enum class DateOrder : std::uint8_t { kDayFirst, kMonthFirst };
template <>
inline constexpr std::array kNames<DateOrder> = {"day-first", "month-first"};

/// Whatever is left empty is worked out from each file. docs/input.md says how.
struct ReadOptions {
  /// A column's name, or its number from 1. "none" as the value column reads no values.
  std::string user_column;
  std::string item_column;
  std::string value_column;
  std::string time_column;
  /// One character, "::", "tab" or "space".
  std::string separator;
  std::optional<bool> header;
  std::optional<bool> decimal_comma;
  /// Leaves out rows that cannot be read, with a warning that counts them.
  bool skip_bad_rows = false;
  /// Fills in Interactions::times, if the files have a time column.
  bool times = false;
  /// Hears what the columns were taken to be.
  std::function<void(const std::string&)> on_note = [](const std::string&) {};
  std::function<void(const std::string&)> on_warning = [](const std::string&) {};
  /// If set, hears on the calling thread how many of the files' bytes have been read, and how many they have.
  std::function<void(Offset, Offset)> on_progress;
  /// Asked on the calling thread several times a second. If any rank says yes, all throw Stopped.
  std::function<bool()> should_stop = [] { return false; };
  /// If set, hears before reading how many rows the files have at least, unless some may be dropped.
  /// To refuse them, throw.
  std::function<void(Offset)> on_least_rows;
  /// Hears of each file before any is read, with its size, which is 0 for a pipe.
  std::function<void(const std::filesystem::path&, Offset)> on_file = [](const auto&, Offset) {};
  /// If it is left empty, a file that seems to have another layout than kRows is refused.
  std::optional<TableLayout> layout;
  std::optional<DateOrder> date_order;
  Preparation preparation;
  /// Files without an event column are then read unweighed, and not refused.
  bool events_optional = false;
  /// Files without a row then give no entries, and no error.
  bool may_be_empty = false;

  [[nodiscard]] bool reads_times() const { return times || preparation.needs_times(); }
};

/// Reads delimited text, Matrix Market, Parquet, and folders of them.
Interactions read_interactions(std::span<const std::filesystem::path> paths, const ReadOptions& options = {});
/// The same, called by every rank: each reads a share, and the shares hold every row once.
Interactions read_share(Context& context, std::span<const std::filesystem::path> paths,
                        const ReadOptions& options = {});

/// Reads a table in any of those forms that has columns. The other arguments are those of Catalogue::of().
Catalogue read_catalogue(const std::filesystem::path& path, std::string_view side,
                         std::string_view id_column = {});

/// Writes Parquet if the name ends in .parquet and CSV otherwise, compressed if it ends in .gz, .zst or .bz2.
void write_interactions(const Interactions& data, const std::filesystem::path& path);

/// Writes plain_factors() as Spark lays out its own:
/// the tables `userFactors` and `itemFactors`, of `id` and `features`.
void export_parquet(const Model& model, const std::filesystem::path& folder);
/// Writes a folder that Spark's ALSModel.load opens, whose ids are integers. The tables `userIds` and
/// `itemIds` in it give the `original` of each `id`.
void export_spark(const Model& model, const std::filesystem::path& folder);

}  // namespace halfstep
