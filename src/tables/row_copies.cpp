#include "tables/row_copies.hpp"

#include <arrow/array.h>
#include <arrow/compute/cast.h>

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "data/columns.hpp"
#include "tables/arrow.hpp"
#include "tables/arrow_cells.hpp"

namespace halfstep {
namespace {

arrow::Result<KeptCells> as_nanoseconds(const KeptCells& dates) {
  // Arrow takes text with a zone only for a type with one.
  auto times = arrow::compute::Cast(*dates, arrow::timestamp(arrow::TimeUnit::NANO));
  if (!times.ok()) times = arrow::compute::Cast(*dates, arrow::timestamp(arrow::TimeUnit::NANO, "UTC"));
  ARROW_RETURN_NOT_OK(times);
  return arrow::compute::Cast(**times, arrow::int64());
}

/// The times as whole numbers, if `rounded` has lost digits of some. Otherwise null.
std::shared_ptr<arrow::Int64Array> exact_times(const KeptCells& cells, std::span<const double> rounded) {
  const auto numbers = arrow::compute::Cast(*cells, arrow::int64());
  if (numbers.ok() && !arrow::is_temporal(cells->type_id())) {
    const bool are_long = std::ranges::any_of(rounded, [](double time) { return std::abs(time) >= 0x1p53; });
    return are_long ? std::static_pointer_cast<arrow::Int64Array>(*numbers) : nullptr;
  }
  const auto ticks = std::static_pointer_cast<arrow::Int64Array>(as_nanoseconds(cells).ValueOr(nullptr));
  const auto is_fine = [](std::int64_t tick) { return tick % 1000 != 0; };
  return ticks && std::any_of(ticks->raw_values(), ticks->raw_values() + ticks->length(), is_fine) ? ticks
                                                                                                   : nullptr;
}

Contents contents_of(const KeptCells& cells) {
  const arrow::Result<KeptCells> texts = as_texts(cells);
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
  const std::vector<std::string> own = column_names_of(data);
  const auto sample = std::span(data.sources).first(std::min<std::size_t>(kSampleRows, data.sources.size()));
  for (const KeptColumn& column : kept.columns()) {
    if (column.is_time && !data.times.empty()) {
      exact_times_ = exact_times(kept.cells_of(column, data.sources), data.times);
      continue;
    }
    std::vector<std::string> names = own;
    // A header with a number in it would pass for a row.
    std::string& name = names.emplace_back(to_number(column.name) ? "column_" + column.name : column.name);
    if (competes(names, contents_of(kept.cells_of(column, sample)))) name.insert(0, kSetAside);
    while (std::ranges::count(own, name) + std::ranges::count(names_, name) > 0) name.insert(0, kSetAside);
    columns_.push_back(column);
    names_.push_back(name);
  }
  if (!exact_times_) return;
  sources_ = data.sources;
  names_.insert(names_.begin(), "timestamp");
}

void RowCopies::order_exactly(Interactions& data) const {
  if (!exact_times_) return;
  std::vector<std::int64_t> sorted(exact_times_->raw_values(),
                                   exact_times_->raw_values() + exact_times_->length());
  std::ranges::sort(sorted);
  parallel_for(exact_times_->length(), kEntryBlock, [&](Offset row) {
    data.times[row] =
        static_cast<double>(std::ranges::lower_bound(sorted, exact_times_->Value(row)) - sorted.begin());
  });
}

void RowCopies::write(Interactions part, const File& file) const {
  const auto cells = [&](Offset begin, Offset end) {
    const auto sources = std::span(part.sources).subspan(begin, end - begin);
    std::vector<KeptCells> batch;
    if (exact_times_) {
      std::vector<Offset> rows;
      for (const Offset source : sources)
        rows.push_back(std::ranges::lower_bound(sources_, source) - sources_.begin());
      batch.push_back(writing(file.path())(rows_of(exact_times_, rows)));
    }
    for (const KeptColumn& column : columns_) batch.push_back(kept_.cells_of(column, sources));
    return batch;
  };
  if (exact_times_) part.times = Array<double>();
  write_table(part, file, {names_, cells});
}

}  // namespace halfstep
