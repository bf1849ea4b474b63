#pragma once

// For callers whose tables and matrices are already in memory.

#include "halfstep/tables.hpp"

namespace halfstep {

/// Columns count from 0, and -1 is none.
struct ColumnChoice {
  int user = -1;
  int item = -1;
  int value = -1;
  int time = -1;
  ValueKind values = ValueKind::kNone;
  /// Only if events are to be weighed.
  int event = -1;
  /// What the user should hear of the choice.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

/// Chooses as for a file. `samples` has some of each column's cells as text,
/// and a name is empty if the column has none. Throws InputError if there is doubt.
ColumnChoice choose_columns(std::span<const std::string> names,
                            std::span<const std::vector<std::string>> samples,
                            const ReadOptions& options = {});

/// Calls add(builder, begin, end) on all threads, for blocks that cover [0, rows). Each is to add those rows
/// as a batch whose position is `begin`. If some throw, it throws what the earliest block did.
Interactions build_interactions(Offset rows, ValueKind values,
                                const std::function<void(InteractionsBuilder&, Offset, Offset)>& add,
                                const Preparation& preparation = {}, const Extras& extras = {});

/// A sparse matrix of users x items, as equally long columns.
struct Coordinates {
  Offset height = 0;
  Offset width = 0;
  std::span<const Index> rows;
  std::span<const Index> columns;
  std::span<const float> values;
};

/// The ids are the numbers of its rows and columns, and empty ones keep their places.
/// It has neither times nor events, so a preparation may only limit the counts.
Interactions interactions_of(const Coordinates& matrix, ValueKind values,
                             const Preparation& preparation = {});

}  // namespace halfstep
