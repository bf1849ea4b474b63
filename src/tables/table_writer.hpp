#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "halfstep/interactions.hpp"
#include "io/output.hpp"

namespace arrow {
class Array;
}

namespace halfstep {

inline constexpr Offset kRowGroup = Offset{1} << 20;

struct IdCells {
  const Ids* ids;
  std::span<const Index> rows;

  [[nodiscard]] std::size_t size() const { return rows.size(); }
  std::string_view operator[](std::size_t row) const { return (*ids)[rows[row]]; }
};

/// `width` numbers in each cell. For Parquet alone.
struct ListCells {
  std::span<const float> numbers;
  int width;

  [[nodiscard]] std::size_t size() const { return numbers.size() / width; }
  std::span<const float> operator[](std::size_t row) const { return numbers.subspan(row * width, width); }
};

/// Cells of any type, as an input had them. Some may be null.
using KeptCells = std::shared_ptr<arrow::Array>;

/// A column's cells in one batch of rows. Texts are ids, so none is empty.
using ColumnCells =
    std::variant<IdCells, ListCells, KeptCells, std::span<const std::string_view>, std::span<const Index>,
                 std::span<const std::int64_t>, std::span<const float>, std::span<const double>>;

Offset count_rows(const ColumnCells& column);

/// Parquet's dictionary shrinks ratings. For scores it is in vain, and takes longer than all their other
/// columns.
enum class Floats : std::uint8_t { kRepeated, kDistinct };

struct WriteOptions {
  /// Puts an apostrophe before a CSV id that a spreadsheet would take for a formula.
  bool spreadsheet = false;
  /// The most rows in a row group of Parquet. Each batch starts a new one, and a thread encodes each.
  Offset group_rows = kRowGroup;
  Floats floats = Floats::kRepeated;
};

/// Writes a table a batch at a time: Parquet if the name ends in .parquet, else CSV, compressed if the name
/// says so.
class TableWriter {
 public:
  /// The file must outlive it.
  TableWriter(const File& file, std::vector<std::string> names, const WriteOptions& options = {});
  TableWriter(const TableWriter&) = delete;
  TableWriter& operator=(const TableWriter&) = delete;
  ~TableWriter();

  /// Every batch has the same types of column, and there is at least one batch, which may be empty.
  void write(std::span<const ColumnCells> columns);
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Columns that an input had beside its user, item and value.
struct FurtherColumns {
  std::vector<std::string> names;
  /// Gives them for rows [begin, end) of the data.
  std::function<std::vector<KeptCells>(Offset, Offset)> cells;
};

/// user and item; then rating or count, and timestamp, if the data has those.
std::vector<std::string> column_names_of(const Interactions& data);
void write_table(const Interactions& data, const File& file, const FurtherColumns& further = {});

}  // namespace halfstep
