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

class EncodedGroup {
 public:
  arrow::Status encode(const arrow::RecordBatch& rows) {
    // An index of pages would come after the group, and is dropped.
    const auto properties = parquet::WriterProperties::Builder()
                                .compression(arrow::Compression::SNAPPY)
                                ->disable_write_page_index()
                                ->max_row_group_length(rows.num_rows() + 1)
                                ->build();
    ARROW_ASSIGN_OR_RAISE(writer_, parquet::arrow::FileWriter::Open(
                                       *rows.schema(), arrow::default_memory_pool(), gate_, properties));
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

arrow::Status write_footer(const parquet::FileMetaData& footer, arrow::io::OutputStream& output) {
  PARQUET_CATCH_NOT_OK(parquet::WriteFileMetaData(footer, &output));
  return arrow::Status::OK();
}

}  // namespace

void ParquetWriter::write(Offset groups, const GroupOf& group_of) {
  std::vector<EncodedGroup> encoded(groups);
  parallel_for(groups, 1, [&](Offset group) { check_(encoded[group].encode(*group_of(group))); });
  if (!footer_) check_(output_->Write(kParquetMagic));
  for (EncodedGroup& group : encoded) {
    const std::shared_ptr<parquet::FileMetaData> own = check_(std::move(group).append_to(*output_));
    if (footer_) {
      footer_->AppendRowGroups(*own);
    } else {
      footer_ = own;
    }
  }
}

void ParquetWriter::finish() { check_(write_footer(*footer_, *output_)); }

}  // namespace halfstep
