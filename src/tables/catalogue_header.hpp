#pragma once

// Where a catalogue begins in delimited text. Its columns may have any names, and its rows no numbers.

#include <span>

#include "tables/records.hpp"
#include "tables/text_sample.hpp"

namespace halfstep {

struct CatalogueTop {
  /// The header, or else the first row.
  Record first;
  bool is_header;
};

/// Throws InputError if no record has two cells.
CatalogueTop top_of_catalogue(const TextSample& sample);
/// Whether the fields are the header again, as where files were joined.
bool repeats(const Record& header, std::span<const Field> fields);

}  // namespace halfstep
