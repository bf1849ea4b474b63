#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>

#include "data/columns.hpp"
#include "tables/arrow.hpp"
#include "tables/parquet_batch.hpp"
#include "tables/readers.hpp"

namespace halfstep {
namespace {

using parquet::arrow::FileReader;

/// Few enough that a batch's columns stay in a core's cache, and malloc reuses their memory.
constexpr Offset kBatchRows = 1 << 14;

/// What the row groups of a file share. Several threads may read groups at once.
class ParquetFile {
 public:
  explicit ParquetFile(Sink& sink) : sink_(sink), check_(reading(sink.path())) {
    const std::unique_ptr<FileReader> reader = open();
    metadata_ = reader->parquet_reader()->metadata();
    bytes_ = sink.input().bytes;
    std::vector<std::string> names;
    for (const auto& field : reader->manifest().schema_fields) names.push_back(field.field->name());
    try {
      columns_ = find_columns(names, [&](int column) { return contents(*reader, column); }, sink.options());
    } catch (const InputError& error) {
      refuse("{}: {}", sink.path().string(), error.what());
    }
    sink.description = "Parquet; " + columns_.description;
    sink.values = columns_.values;
    sink.row_word = "row";
    if (!sink.options().times) columns_.time = -1;
  }

  [[nodiscard]] const parquet::FileMetaData& metadata() const { return *metadata_; }

  /// `first_row` is the group's in the file, from 0.
  void read_group(int group, Offset first_row) const try {
    const auto is_too_late = [&] { return sink_.stopped() && sink_.first_rejected() <= first_row; };
    if (is_too_late()) return;
    const std::unique_ptr<FileReader> reader = open();
    std::vector<int> leaves;
    for (const int column : {columns_.user, columns_.item, columns_.value, columns_.time}) {
      if (column >= 0) leaves.push_back(leaf_of(*reader, column));
    }
    const auto batches = check_(reader->GetRecordBatchReader({group}, leaves));
    while (const std::shared_ptr<arrow::RecordBatch> batch = check_(batches->Next())) {
      if (is_too_late()) return;
      add_parquet_batch(*batch, columns_, first_row, sink_);
      first_row += batch->num_rows();
      sink_.watch().advance(bytes_ * batch->num_rows() / std::max<Offset>(metadata_->num_rows(), 1));
    }
  } catch (const parquet::ParquetException& error) {
    check_(arrow::Status::IOError(error.what()));
  }

 private:
  /// The footer is parsed the first time alone.
  [[nodiscard]] std::unique_ptr<FileReader> open() const {
    const std::shared_ptr<arrow::io::RandomAccessFile> file =
        check_(arrow::io::ReadableFile::Open(sink_.path()));
    // Otherwise every thread holds the whole of its row group's columns, as they are stored.
    parquet::ReaderProperties streaming;
    streaming.enable_buffered_stream();
    parquet::arrow::FileReaderBuilder builder;
    check_(builder.Open(file, streaming, metadata_));
    parquet::ArrowReaderProperties properties;
    properties.set_pre_buffer(false);
    properties.set_batch_size(kBatchRows);
    return check_(builder.properties(properties)->memory_pool(arrow::system_memory_pool())->Build());
  }

  [[nodiscard]] int leaf_of(const FileReader& reader, int column) const {
    const parquet::arrow::SchemaField& field = reader.manifest().schema_fields[column];
    if (!field.is_leaf())
      check_(arrow::Status::TypeError("its column ", shown(field.field->name()), " is nested"));
    return field.column_index;
  }

  [[nodiscard]] Contents contents(FileReader& reader, int column) const {
    const parquet::arrow::SchemaField& field = reader.manifest().schema_fields[column];
    const arrow::Type::type type = field.field->type()->id();
    if (!field.is_leaf() || metadata_->num_rows() == 0) return Contents::kText;
    if (type == arrow::Type::TIMESTAMP || arrow::is_date(type)) return Contents::kTimes;
    const auto batch = check_(check_(reader.GetRecordBatchReader({0}, {field.column_index}))->Next());
    std::vector<std::string> cells;
    for (Offset row = 0; batch && row < std::min<Offset>(batch->num_rows(), 500); ++row) {
      if (batch->column(0)->IsValid(row))
        cells.push_back(check_(batch->column(0)->GetScalar(row))->ToString());
    }
    return contents_of(cells);
  }

  Sink& sink_;
  ArrowCheck<InputError> check_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  Offset bytes_ = 0;
  Columns columns_;
};

}  // namespace

std::vector<ReadTask> parquet_tasks(Sink& sink, const Share& share) try {
  const auto file = std::make_shared<const ParquetFile>(sink);
  std::vector<ReadTask> tasks;
  Offset first_row = 0;
  for (int group = 0; group < file->metadata().num_row_groups(); ++group) {
    if (group % share.parts == share.part) tasks.emplace_back([=] { file->read_group(group, first_row); });
    first_row += file->metadata().RowGroup(group)->num_rows();
  }
  return tasks;
} catch (const parquet::ParquetException& error) {
  refuse("cannot read {}: {}", sink.path().string(), error.what());
}

}  // namespace halfstep
