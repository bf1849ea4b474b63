#pragma once

// All the columns of one table file, whatever they hold. Nested cells count as missing. Each throws
// InputError, without naming the file.

#include "halfstep/features.hpp"
#include "tables/file_format.hpp"

namespace halfstep {

/// Delimited text, or JSON lines.
std::vector<TableColumn> columns_of_text(std::string_view text);
/// Parquet, or one of Arrow's own formats.
std::vector<TableColumn> columns_of_typed(const InputFile& input, Format format);

/// The column of that name, which is added with `rows` missing cells if there is none.
TableColumn& column_named(std::vector<TableColumn>& columns, const std::string& name, Offset rows);

}  // namespace halfstep
