#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/table.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>

#include "tables/arrow_cells.hpp"
#include "tables/whole_table.hpp"

namespace halfstep {
namespace {

void check(const arrow::Status& status) {
  if (!status.ok()) refuse("{}", status.message());
}

template <class T>
T check(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

std::shared_ptr<arrow::Table> read_table(const InputFile& input, Format format) try {
  const std::shared_ptr<arrow::io::RandomAccessFile> file = check(arrow::io::ReadableFile::Open(input.path));
  if (format == Format::kArrowStream)
    return check(check(arrow::ipc::RecordBatchStreamReader::Open(file))->ToTable());
  if (format == Format::kArrowFile)
    return check(check(arrow::ipc::RecordBatchFileReader::Open(file))->ToTable());
  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(file));
  parquet::ArrowReaderProperties properties;
  properties.set_arrow_extensions_enabled(true);
  return check(check(builder.properties(properties)->Build())->ReadTable());
} catch (const parquet::ParquetException& error) {
  refuse("{}", error.what());
}

/// Row r has the cells from range_of(r).first to .second.
template <class RangeOf>
void add_words(const std::shared_ptr<arrow::Array>& cells, Offset rows, const RangeOf& range_of,
               TableColumn& column) {
  if (arrow::is_nested(cells->type_id()))
    return column.offsets.resize(column.offsets.size() + rows, Offset{column.offsets.back()});
  const auto texts = std::static_pointer_cast<arrow::LargeStringArray>(check(as_texts(cells)));
  for (Offset row = 0; row < rows; ++row) {
    for (auto [at, end] = range_of(row); at < end; ++at) {
      if (texts->IsValid(at)) column.words.emplace_back(texts->GetView(at));
    }
    column.end_row();
  }
}

void add_chunk(const std::shared_ptr<arrow::Array>& chunk, TableColumn& column) {
  const std::shared_ptr<arrow::Array> cells = check(plain(chunk));
  if (!arrow::is_list(cells->type_id()))
    return add_words(cells, cells->length(), [](Offset row) { return std::pair(row, row + 1); }, column);

  const auto type = static_cast<const arrow::BaseListType&>(*cells->type()).value_type();
  const bool floats = arrow::is_floating(type->id());
  const auto lists = std::static_pointer_cast<arrow::LargeListArray>(check(arrow::compute::Cast(
      *cells, arrow::large_list(floats ? arrow::float32() : type), arrow::compute::CastOptions::Unsafe())));
  const auto range_of = [&](Offset row) {
    return std::pair<Offset, Offset>(lists->value_offset(row),
                                     lists->value_offset(lists->IsNull(row) ? row : row + 1));
  };
  if (!floats) return add_words(lists->values(), lists->length(), range_of, column);
  const auto& numbers = static_cast<const arrow::FloatArray&>(*lists->values());
  for (Offset row = 0; row < lists->length(); ++row) {
    for (auto [at, end] = range_of(row); at < end; ++at)
      column.numbers.push_back(numbers.IsValid(at) ? numbers.Value(at) : NAN);
    column.end_row();
  }
}

}  // namespace

std::vector<TableColumn> columns_of_typed(const InputFile& input, Format format) {
  const std::shared_ptr<arrow::Table> table = read_table(input, format);
  check(table->ValidateFull());
  std::vector<TableColumn> columns;
  for (int i = 0; i < table->num_columns(); ++i) {
    TableColumn& column = columns.emplace_back(TableColumn{table->field(i)->name()});
    for (const std::shared_ptr<arrow::Array>& chunk : table->column(i)->chunks()) add_chunk(chunk, column);
  }
  return columns;
}

}  // namespace halfstep
