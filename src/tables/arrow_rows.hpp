#pragma once

#include <arrow/type_fwd.h>

#include "data/columns.hpp"
#include "tables/sink.hpp"

namespace halfstep {

/// Adds decoded rows to the sink, which is told of each that cannot be read. The batch has the user, the
/// item, and then the value and the time if `columns` has them. `first_row` is its place in the file, from 0.
void add_parquet_batch(const arrow::RecordBatch& batch, const Columns& columns, Offset first_row, Sink& sink);

}  // namespace halfstep
