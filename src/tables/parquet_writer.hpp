#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/metadata.h>

#include <functional>

#include "tables/arrow.hpp"
#include "tables/table_writer.hpp"

namespace halfstep {

/// Writes a Parquet file whose row groups are encoded on all threads. Arrow's own writer takes one group at a
/// time, and its ids then cost far more than finding the lists that they are of.
class ParquetWriter {
 public:
  /// It may be called from several threads at once.
  using GroupOf = std::function<std::shared_ptr<arrow::RecordBatch>(Offset group)>;

  /// The output is empty so far.
  ParquetWriter(std::shared_ptr<arrow::io::OutputStream> output, ArrowCheck<Error> check, Floats floats);
  ~ParquetWriter();

  /// Encodes so many groups, which all have the same columns. Meanwhile one thread appends those of the last
  /// call.
  void write(Offset groups, const GroupOf& group_of);
  /// After at least one group, which may be empty.
  void finish();

 private:
  class EncodedGroup;

  void append_waiting();

  std::shared_ptr<arrow::io::OutputStream> output_;
  ArrowCheck<Error> check_;
  Floats floats_;
  std::vector<EncodedGroup> waiting_;
  /// Of the groups that have been appended.
  std::shared_ptr<parquet::FileMetaData> footer_;
};

}  // namespace halfstep
