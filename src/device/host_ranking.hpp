#pragma once

// Ranking for one query on the host, straight from a model's own table. kernels/cpu defines these, and they
// give the lists and the scores of its top_items().

#include <optional>
#include <span>

#include "halfstep/query.hpp"

namespace halfstep::cpu {

/// A table in 8 bits, a quarter of its size, which bounds each row's score from above. Only rows whose bound
/// could get them into a list are then scored.
struct Sketch {
  Sketch(std::span<const float> table, int factors);

  Array<std::uint32_t> words;
  /// Of each row: what a step of its numbers is worth, and a bound on the norm of what they miss.
  Array<float> units;
  Array<float> errors;
};

/// The best rows by query . (row * scales[row]) + offsets[row].
struct Scan {
  std::span<const float> query;
  std::span<const float> table;
  /// Each may be empty. An offset of -infinity keeps a row out.
  std::span<const float> scales;
  std::span<const float> offsets;
  /// May be null.
  const Sketch* sketch = nullptr;
  /// These rows ascend.
  std::span<const Index> excluded;
  std::optional<std::span<const Index>> candidates;
};

/// Fills `list` as in Lists. Several threads may call it at once.
void scan(const Scan& problem, std::span<ScoredItem> list);

}  // namespace halfstep::cpu
