#pragma once

#include <memory>

#include "als/objective.hpp"
#include "data/sharding.hpp"
#include "device/backend.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

/// A rank's users or its items on its device: their entries, and their factors in float32.
struct Shard {
  /// `entries` are this rank's, with its slots for rows, the other side's table rows for columns, and
  /// coefficients for values.
  Shard(Backend& backend, Layout own_layout, Axis own_axis, const Layout& other,
        std::span<const Entry> entries);

  /// Sets up for an objective and a size of model. The factors are then unset.
  void prepare(Backend& backend, const Objective& objective, int factor_count, Storage storage);

  /// Draws the starting factors from the seed and the ids.
  void randomize(Backend& backend, const Ids& ids, std::uint64_t seed);
  /// Takes the factors and biases of those ids that `from` has.
  /// Row r here is row source_rows[r] there, or -1.
  void assign(const Side& from, std::span<const Index> source_rows);
  /// Gives rank r the factors and biases of rows [cuts[r], cuts[r + 1]),
  /// by default equally many each. Every rank calls it.
  [[nodiscard]] Side collect(Communicator& ranks, std::vector<Index> cuts = {}) const;

  Layout layout;
  Axis axis;
  Index columns;
  Csr matrix;
  /// On the host: the matrix's offsets, and the sum of the sizes of each row's coefficients.
  Array<Offset> offsets;
  Array<double> magnitudes;

  /// One for each of the layout's chunks.
  std::vector<std::unique_ptr<RowSolver>> solvers;
  Buffer<RowTerms> terms;
  Buffer<RowResult> results;
  Buffer<float> factors;
  Rows rows;
  bool biased = false;
  /// Empty without biases.
  Buffer<float> bias;
  /// Over all ranks.
  RowSummary summary;
};

}  // namespace halfstep
