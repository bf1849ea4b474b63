#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>

#include "tables/arrow.hpp"
#include "tables/arrow_rows.hpp"
#include "tables/readers.hpp"

namespace halfstep {
namespace {

using parquet::arrow::FileReader;

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) add_leaves(child, leaves);
}

/// What the row groups of a file share. Several threads may read groups at once.
class ParquetFile {
 public:
  explicit ParquetFile(Sink& sink) : sink_(sink), check_(reading(sink.path())) {
    const std::unique_ptr<FileReader> reader = open();
    metadata_ = reader->parquet_reader()->metadata();
    bytes_ = sink.input().bytes;
    arrow::FieldVector fields;
    for (const auto& field : reader->manifest().schema_fields) fields.push_back(field.field);
    rows_.emplace(sink, "Parquet", fields, [&](int column) { return first_cells(*reader, column); });
    if (rows_->coded() >= 0) coded_leaf_ = reader->manifest().schema_fields[rows_->coded()].column_index;
  }

  [[nodiscard]] const parquet::FileMetaData& metadata() const { return *metadata_; }

  /// `first_row` is the group's in the file, from 0.
  void read_group(int group, Offset first_row) const try {
    const auto is_too_late = [&] { return sink_.stopped() && sink_.first_rejected() <= first_row; };
    if (is_too_late()) return;
    const std::unique_ptr<FileReader> reader = open(can_stay_coded(group));
    std::vector<int> leaves;
    for (const int column : rows_->needed()) add_leaves(reader->manifest().schema_fields[column], leaves);
    const auto batches = check_(reader->GetRecordBatchReader({group}, leaves));
    while (const std::shared_ptr<arrow::RecordBatch> batch = check_(batches->Next())) {
      if (is_too_late()) return;
      rows_->add(*batch, first_row);
      first_row += batch->num_rows();
      sink_.watch().advance(bytes_ * batch->num_rows() / std::max<Offset>(metadata_->num_rows(), 1));
    }
  } catch (const parquet::ParquetException& error) {
    check_(arrow::Status::IOError(error.what()));
  }

 private:
  /// Arrow makes no dictionary of pages in a delta encoding.
  [[nodiscard]] bool can_stay_coded(int group) const {
    if (coded_leaf_ < 0) return false;
    const auto chunk = metadata_->RowGroup(group)->ColumnChunk(coded_leaf_);
    return std::ranges::none_of(chunk->encodings(), [](parquet::Encoding::type encoding) {
      return encoding == parquet::Encoding::DELTA_BYTE_ARRAY ||
             encoding == parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY;
    });
  }

  /// The footer is parsed the first time alone.
  [[nodiscard]] std::unique_ptr<FileReader> open(bool coded = false) const {
    const std::shared_ptr<arrow::io::RandomAccessFile> file =
        check_(arrow::io::ReadableFile::Open(sink_.path()));
    // Otherwise every thread holds the whole of its row group's columns, as they are stored.
    parquet::ReaderProperties streaming;
    streaming.enable_buffered_stream();
    parquet::arrow::FileReaderBuilder builder;
    check_(builder.Open(file, streaming, metadata_));
    parquet::ArrowReaderProperties properties;
    // Otherwise a UUID is any 16 bytes.
    properties.set_arrow_extensions_enabled(true);
    properties.set_pre_buffer(false);
    if (coded) properties.set_read_dictionary(coded_leaf_, true);
    properties.set_batch_size(kBatchRows);
    return check_(builder.properties(properties)->memory_pool(arrow::system_memory_pool())->Build());
  }

  [[nodiscard]] std::shared_ptr<arrow::Array> first_cells(FileReader& reader, int column) const {
    const int leaf = reader.manifest().schema_fields[column].column_index;
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      if (const auto batch = check_(check_(reader.GetRecordBatchReader({group}, {leaf}))->Next()))
        return batch->column(0);
    }
    return nullptr;
  }

  Sink& sink_;
  ArrowCheck<InputError> check_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  Offset bytes_ = 0;
  int coded_leaf_ = -1;
  std::optional<ArrowRows> rows_;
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
