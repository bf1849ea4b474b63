#include "tables/row_copies.hpp"

#include <arrow/array.h>
#include <arrow/compute/cast.h>

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "data/columns.hpp"
#include "tables/arrow.hpp"

namespace halfstep {
namespace {

arrow::Result<KeptCells> as_integers(const KeptCells& cells) {
  return arrow::compute::Cast(*cells, arrow::int64());
}

Contents contents_of(const KeptCells& cells) {
  const arrow::Result<KeptCells> texts = as_texts(*cells);
  if (!texts.ok()) return Contents::kText;
  std::vector<std::string> sample;
  for (const auto text : static_cast<const arrow::LargeStringArray&>(**texts))
    sample.emplace_back(text.value_or(""));
  return halfstep::contents_of(sample);
}

/// Whether a reader would take the last of the columns for the user, the item or the value, or be in doubt.
bool competes(std::span<const std::string> names, Contents contents) try {
  const auto last = static_cast<int>(names.size()) - 1;
  const Columns found =
      find_columns(names, [&](int column) { return column == last ? contents : Contents::kNumbers; }, {});
  return found.user == last || found.item == last || found.value == last;
} catch (const InputError&) {
  return true;
}

}  // namespace

RowCopies::RowCopies(const KeptRows& kept, const Interactions& data) : kept_(kept) {
  if (const auto time = std::ranges::find_if(kept.columns(), &KeptColumn::is_time);
      time != kept.columns().end()) {
    has_long_times_ =
        std::ranges::any_of(data.times, [](double value) { return std::abs(value) >= 0x1p53; }) &&
        as_integers(kept.cells_of(*time, data.sources)).ok();
    if (has_long_times_ || data.times.empty()) {
      columns_.push_back(*time);
      names_.emplace_back("timestamp");
    }
  }
  const std::vector<std::string> own = column_names_of(data);
  const auto sample = std::span(data.sources).first(std::min<std::size_t>(kSampleRows, data.sources.size()));
  for (const KeptColumn& column : kept.columns()) {
    if (column.is_time) continue;
    std::vector<std::string> names = own;
    std::string& name = names.emplace_back(column.name);
    if (competes(names, contents_of(kept.cells_of(column, sample)))) name.insert(0, kSetAside);
    while (std::ranges::count(own, name) + std::ranges::count(names_, name) > 0) name.insert(0, kSetAside);
    columns_.push_back(column);
    names_.push_back(name);
  }
}

KeptCells RowCopies::cells_of(const KeptColumn& column, std::span<const Offset> rows) const {
  const KeptCells cells = kept_.cells_of(column, rows);
  return column.is_time && has_long_times_ ? as_integers(cells).ValueOrDie() : cells;
}

void RowCopies::order_exactly(Interactions& data) const {
  if (!has_long_times_) return;
  const auto times = std::static_pointer_cast<arrow::Int64Array>(cells_of(columns_.front(), data.sources));
  std::vector<std::int64_t> sorted(times->raw_values(), times->raw_values() + times->length());
  std::ranges::sort(sorted);
  parallel_for(times->length(), kEntryBlock, [&](Offset row) {
    data.times[row] =
        static_cast<double>(std::ranges::lower_bound(sorted, times->Value(row)) - sorted.begin());
  });
}

void RowCopies::write(Interactions part, const File& file) const {
  const auto cells = [&](Offset begin, Offset end) {
    std::vector<KeptCells> batch;
    for (const KeptColumn& column : columns_)
      batch.push_back(cells_of(column, std::span(part.sources).subspan(begin, end - begin)));
    return batch;
  };
  if (has_long_times_) part.times = Array<double>();
  write_table(part, file, {names_, cells});
}

}  // namespace halfstep
