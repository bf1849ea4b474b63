// Each group gets a writer of its own, which encodes it in memory. A writer learns where its group lies only
// when it lets go of it, so they do that in turn, into one file. What else each would write is dropped, and
// their footers are joined.

#include "tables/parquet_writer.hpp"

#include <parquet/arrow/writer.h>
#include <parquet/exception.h>
#include <parquet/file_writer.h>

#include "base/parallel.hpp"

namespace halfstep {
namespace {

constexpr std::string_view kParquetMagic = "PAR1";

/// Passes bytes on while it has an output, and drops them otherwise.
class Gate final : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const void* bytes, std::int64_t count) override {
    return output != nullptr ? output->Write(bytes, count) : arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override {
    return output != nullptr ? output->Tell() : 0;
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

  arrow::io::OutputStream* output = nullptr;
};

arrow::Status write_footer(const parquet::FileMetaData& footer, arrow::io::OutputStream& output) {
  PARQUET_CATCH_NOT_OK(parquet::WriteFileMetaData(footer, &output));
  return arrow::Status::OK();
}

}  // namespace

class ParquetWriter::EncodedGroup {
 public:
  arrow::Status encode(const arrow::RecordBatch& rows, Floats floats) {
    parquet::WriterProperties::Builder properties;
    // An index of pages would come after the group, and is dropped.
    properties.compression(arrow::Compression::SNAPPY)
        ->disable_write_page_index()
        ->max_row_group_length(rows.num_rows() + 1);
    for (const std::shared_ptr<arrow::Field>& field : rows.schema()->fields()) {
      if (floats == Floats::kDistinct && arrow::is_floating(field->type()->id()))
        properties.disable_dictionary(field->name());
    }
    ARROW_ASSIGN_OR_RAISE(
        writer_, parquet::arrow::FileWriter::Open(*rows.schema(), arrow::default_memory_pool(), gate_,
                                                  properties.build()));
    ARROW_RETURN_NOT_OK(writer_->NewBufferedRowGroup());
    return writer_->WriteRecordBatch(rows);
  }

  /// Returns the footer of a file that has only this group, at that place.
  arrow::Result<std::shared_ptr<parquet::FileMetaData>> append_to(arrow::io::OutputStream& output) && {
    // Starting another group is the one way to end this one and not the file.
    gate_->output = &output;
    const arrow::Status written = writer_->NewBufferedRowGroup();
    gate_->output = nullptr;
    ARROW_RETURN_NOT_OK(written);
    ARROW_RETURN_NOT_OK(writer_->Close());
    return std::exchange(writer_, nullptr)->metadata()->Subset({0});
  }

 private:
  std::shared_ptr<Gate> gate_ = std::make_shared<Gate>();
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

ParquetWriter::ParquetWriter(std::shared_ptr<arrow::io::OutputStream> output, ArrowCheck<Error> check,
                             Floats floats)
    : output_(std::move(output)), check_(std::move(check)), floats_(floats) {}

ParquetWriter::~ParquetWriter() = default;

void ParquetWriter::write(Offset groups, const GroupOf& group_of) {
  std::vector<EncodedGroup> encoded(groups);
  parallel_for(groups + 1, 1, [&](Offset task) {
    task == 0 ? append_waiting() : check_(encoded[task - 1].encode(*group_of(task - 1), floats_));
  });
  waiting_ = std::move(encoded);
}

void ParquetWriter::append_waiting() {
  for (EncodedGroup& group : std::exchange(waiting_, {})) {
    if (!footer_) check_(output_->Write(kParquetMagic));
    const std::shared_ptr<parquet::FileMetaData> own = check_(std::move(group).append_to(*output_));
    if (footer_) {
      footer_->AppendRowGroups(*own);
    } else {
      footer_ = own;
    }
  }
}

void ParquetWriter::finish() {
  append_waiting();
  check_(write_footer(*footer_, *output_));
}

}  // namespace halfstep
