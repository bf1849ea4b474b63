#pragma once

#include <functional>

#include "device/backend.hpp"

namespace halfstep {

/// A run of the rows of a matrix, whose offsets count from its own first entry.
struct SortedRun {
  Index first_row;
  Offset first_entry;
  Csr matrix;

  /// Writes its offsets among those of the whole matrix.
  void copy_offsets(Memory& memory, Array<Offset>& whole) const;
};

/// Whether sort_into_rows() would take them as one run.
bool sorts_at_once(const Backend& backend, Offset entries, Index rows);

/// Backend::compress() within the device's room. It calls take() for each run of rows that fits, in their
/// order. A single row that does not fit is sorted in the host's memory.
void sort_into_rows(Backend& backend, std::span<const Entry> entries, const CsrShape& shape,
                    const std::function<void(SortedRun)>& take);

}  // namespace halfstep
