// Arrow's IPC formats: the file, which is also Feather 2, and the stream. Neither says where a batch's rows
// start, so threads take turns to read, and ranks pass over the slices of others.

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include "base/parallel.hpp"
#include "tables/arrow.hpp"
#include "tables/arrow_rows.hpp"
#include "tables/readers.hpp"

namespace halfstep {
namespace {

using RecordBatch = std::shared_ptr<arrow::RecordBatch>;

/// The batches of an open file, in their order.
class Batches {
 public:
  /// With all columns if none is named.
  Batches(const std::filesystem::path& path, bool is_stream, const std::vector<int>& columns)
      : check_(reading(path)) {
    const std::shared_ptr<arrow::io::RandomAccessFile> file = check_(arrow::io::ReadableFile::Open(path));
    arrow::ipc::IpcReadOptions options;
    options.included_fields = columns;
    options.use_threads = false;
    if (is_stream) {
      stream_ = check_(arrow::ipc::RecordBatchStreamReader::Open(file, options));
    } else {
      file_ = check_(arrow::ipc::RecordBatchFileReader::Open(file, options));
    }
  }

  [[nodiscard]] arrow::FieldVector fields() const {
    return (stream_ ? stream_->schema() : file_->schema())->fields();
  }

  /// The next that has rows, or null. Its arrays point into the file's bytes, which nothing has checked.
  RecordBatch next() {
    while (stream_ || read_ < file_->num_record_batches()) {
      RecordBatch batch = check_(stream_ ? stream_->Next() : file_->ReadRecordBatch(read_++));
      if (!batch || batch->num_rows() != 0) return batch;
    }
    return nullptr;
  }

 private:
  ArrowCheck<InputError> check_;
  std::shared_ptr<arrow::RecordBatchReader> stream_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
  int read_ = 0;
};

ArrowRows rows_of(Sink& sink, bool is_stream) {
  Batches batches(sink.path(), is_stream, {});
  RecordBatch first;
  return {sink, "Arrow", batches.fields(), [&](int column) -> std::shared_ptr<arrow::Array> {
            if (!first) first = batches.next();
            if (!first) return nullptr;
            reading(sink.path())(first->column(column)->ValidateFull());
            return first->column(column);
          }};
}

class IpcFile {
 public:
  IpcFile(Sink& sink, const Share& share, bool is_stream)
      : sink_(sink), share_(share), is_stream_(is_stream), rows_(rows_of(sink, is_stream)) {}

  /// Several threads may call it at once. The file is open only while they do.
  void read() {
    for (Slice slice = take(); slice.rows; slice = take()) rows_.add(*slice.rows, slice.first_row);
  }

 private:
  struct Slice {
    RecordBatch rows;
    Offset first_row = 0;
  };

  Slice take() {
    const std::scoped_lock lock(turn_);
    // If reading throws, the other threads find it ended.
    if (std::exchange(ended_, true)) return {};
    if (!batches_) batches_.emplace(sink_.path(), is_stream_, rows_.needed());
    while (!sink_.stopped() && has_rows_left()) {
      sink_.watch().check();
      Slice slice{left_->Slice(0, kBatchRows), next_row_};
      left_ = left_->Slice(slice.rows->num_rows());
      next_row_ += slice.rows->num_rows();
      ended_ = slices_++ % share_.parts != share_.part;
      if (!ended_) return slice;
    }
    batches_.reset();
    sink_.watch().advance(sink_.input().bytes / share_.parts);
    return {};
  }

  bool has_rows_left() {
    if (left_ && left_->num_rows() > 0) return true;
    left_ = batches_->next();
    if (left_) reading(sink_.path())(left_->ValidateFull());
    return left_ != nullptr;
  }

  Sink& sink_;
  Share share_;
  bool is_stream_;
  ArrowRows rows_;
  std::mutex turn_;
  std::optional<Batches> batches_;
  /// Of the batch that was read last.
  RecordBatch left_;
  Offset next_row_ = 0;
  Offset slices_ = 0;
  bool ended_ = false;
};

}  // namespace

std::vector<ReadTask> ipc_tasks(Sink& sink, const Share& share, bool is_stream) {
  const ReadTask task = [file = std::make_shared<IpcFile>(sink, share, is_stream)] { file->read(); };
  std::vector<ReadTask> tasks(omp_get_max_threads(), task);
  return tasks;
}

}  // namespace halfstep
