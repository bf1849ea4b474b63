#pragma once

// Text with a row for each user: adjacency lists, and wide tables.

#include <span>

#include "tables/text_block.hpp"
#include "tables/text_sample.hpp"

namespace halfstep {

/// Whether rows without a header are whole numbers, of many lengths, and each of another user.
bool seems_adjacency(std::span<const Record> rows);

/// For the layout that the options ask for. Throws InputError for those that do not apply to it.
Dialect user_row_dialect(const TextSample& sample, const ReadOptions& options);

/// Adds the pairs of all of the block's rows, or throws InputError and adds none.
void add_user_rows(const TextBlock& block, const Dialect& dialect, Sink& sink);

}  // namespace halfstep
