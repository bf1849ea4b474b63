#include "tables/kept_rows.hpp"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>

#include <fmt/format.h>
#include <algorithm>

#include "base/parallel.hpp"
#include "tables/arrow.hpp"
#include "tables/arrow_cells.hpp"

namespace halfstep {
namespace {

using CellArray = std::shared_ptr<arrow::Array>;

ArrowCheck<Error> keeping(const KeptColumn& column) { return {"keep the column", column.name}; }

/// Time columns are one, whatever their names.
template <class Columns>
auto find_like(Columns& columns, const KeptColumn& wanted) {
  return std::ranges::find_if(columns, [&](const KeptColumn& column) {
    return column.is_time == wanted.is_time && (wanted.is_time || column.name == wanted.name);
  });
}

/// Of a type that Arrow can take rows of and join.
arrow::Result<CellArray> joinable(const CellArray& cells) {
  const arrow::Type::type type = cells->type_id();
  if (type == arrow::Type::STRING_VIEW) return as_texts(cells);
  if (type == arrow::Type::BINARY_VIEW) return arrow::compute::Cast(*cells, arrow::large_binary());
  return type == arrow::Type::DICTIONARY ? plain(cells) : cells;
}

}  // namespace

arrow::Result<CellArray> rows_of(const CellArray& cells, std::span<const Offset> rows, Offset first_row) {
  arrow::Int64Builder places;
  for (const Offset row : rows) ARROW_RETURN_NOT_OK(places.Append(row - first_row));
  ARROW_ASSIGN_OR_RAISE(const CellArray indices, places.Finish());
  ARROW_ASSIGN_OR_RAISE(const CellArray all, joinable(cells));
  return arrow::compute::Take(*all, *indices);
}

CellArray column_of_texts(std::span<const std::string_view> cells) {
  const ArrowCheck<Error> check{"keep", "a column"};
  arrow::LargeStringBuilder texts;
  for (const std::string_view cell : cells) check(cell.empty() ? texts.AppendNull() : texts.Append(cell));
  return check(texts.Finish());
}

std::vector<KeptColumn> columns_to_keep(const ChosenColumns& columns, const ReadOptions& options,
                                        const std::function<CellArray(int)>& cells) {
  std::vector<KeptColumn> kept;
  for (int column = 0; column < std::ssize(columns.names); ++column) {
    if (column == columns.user || column == columns.item) continue;
    if (column == columns.value && !options.preparation.weighs()) continue;
    const std::string& name = columns.names[column];
    kept.push_back(
        {name.empty() ? fmt::format("column_{}", column + 1) : name, cells(column), column == columns.time});
  }
  return kept;
}

void KeptRows::add(std::uint64_t position, Offset rows, std::vector<KeptColumn> columns) {
  for (auto column = columns.begin(); column != columns.end(); ++column) {
    column->cells = keeping(*column)(joinable(column->cells));
    while (find_like(columns, *column) != column) column->name += '_';
  }
  const std::scoped_lock lock(lock_);
  parts_.push_back({position, rows, std::move(columns)});
}

void KeptRows::close() {
  std::ranges::stable_sort(parts_, {}, &Part::position);
  Offset next = 0;
  for (Part& part : parts_) {
    part.first_row = std::exchange(next, next + part.rows);
    for (const KeptColumn& column : part.columns) {
      const auto known = find_like(columns_, column);
      if (known == columns_.end()) {
        columns_.push_back({column.name, column.cells->Slice(0, 0), column.is_time});
      } else if (!known->cells->type()->Equals(column.cells->type())) {
        known->cells = keeping(column)(as_texts(known->cells));
      }
    }
  }
}

CellArray KeptRows::cells_of(const KeptColumn& column, std::span<const Offset> rows) const {
  const auto check = keeping(column);
  arrow::ArrayVector pieces{column.cells};
  while (!rows.empty()) {
    const Part& part = *std::prev(std::ranges::upper_bound(parts_, rows.front(), {}, &Part::first_row));
    const Offset count = std::ranges::lower_bound(rows, part.first_row + part.rows) - rows.begin();
    const auto own = find_like(part.columns, column);
    const CellArray piece =
        check(own == part.columns.end() ? arrow::MakeArrayOfNull(column.cells->type(), count)
                                        : rows_of(own->cells, rows.first(count), part.first_row));
    pieces.push_back(piece->type()->Equals(column.cells->type()) ? piece : check(as_texts(piece)));
    rows = rows.subspan(count);
  }
  return check(arrow::Concatenate(pieces));
}

Array<double> KeptRows::times_of(std::span<const Offset> rows, std::optional<DateOrder> order) const try {
  const auto column = std::ranges::find_if(columns_, &KeptColumn::is_time);
  if (column == columns_.end()) return {};
  const ArrowCells cells(cells_of(*column, rows), ArrowCells::Use::kTime, {"read the column", column->name});
  Array<double> times(rows.size());
  parallel_for(std::ssize(rows), kEntryBlock, [&](Offset row) { times[row] = cells.time(row, order); });
  return times;
} catch (const InputError&) {
  return {};
}

}  // namespace halfstep
