#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/metadata.h>

#include <functional>

#include "tables/arrow.hpp"

namespace halfstep {

/// Writes a Parquet file whose row groups are encoded on all threads. Arrow's own writer takes one group at a
/// time, and its ids then cost far more than finding the lists that they are of.
class ParquetWriter {
 public:
  /// It may be called from several threads at once.
  using GroupOf = std::function<std::shared_ptr<arrow::RecordBatch>(Offset group)>;

  /// The output is empty so far.
  ParquetWriter(std::shared_ptr<arrow::io::OutputStream> output, ArrowCheck<Error> check)
      : output_(std::move(output)), check_(std::move(check)) {}

  /// Appends so many groups, which all have the same columns.
  void write(Offset groups, const GroupOf& group_of);
  /// After at least one group, which may be empty.
  void finish();

 private:
  std::shared_ptr<arrow::io::OutputStream> output_;
  ArrowCheck<Error> check_;
  /// Of the groups so far.
  std::shared_ptr<parquet::FileMetaData> footer_;
};

}  // namespace halfstep
