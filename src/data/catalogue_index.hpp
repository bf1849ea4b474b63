#pragma once

#include <span>

#include "halfstep/features.hpp"
#include "halfstep/ids.hpp"

namespace halfstep {

/// A catalogue's cells by id. The catalogue must outlive it.
class CatalogueIndex {
 public:
  explicit CatalogueIndex(const Catalogue& catalogue);

  [[nodiscard]] const Catalogue& catalogue() const { return catalogue_; }
  [[nodiscard]] const Ids& ids() const { return ids_; }

  /// The distinct cells of all an id's rows, in order. Numbers are spelled.
  [[nodiscard]] std::vector<std::string> words_of(Index id, const TableColumn& column) const;
  /// The mean over those of the id's rows that have any, or nothing if none has.
  /// Throws InputError unless each has `size` numbers.
  [[nodiscard]] std::vector<double> numbers_of(Index id, const TableColumn& column, Index size) const;

 private:
  [[nodiscard]] std::span<const Offset> rows_of(Index id) const {
    return std::span(rows_).subspan(starts_[id], starts_[id + 1] - starts_[id]);
  }

  const Catalogue& catalogue_;
  Ids ids_;
  Array<Offset> rows_;
  Array<Offset> starts_;
};

}  // namespace halfstep
