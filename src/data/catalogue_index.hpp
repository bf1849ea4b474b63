#pragma once

#include <optional>
#include <span>

#include "halfstep/features.hpp"
#include "halfstep/ids.hpp"

namespace halfstep {

/// Throws InputError, which speaks of "the `what`", unless the row has one word that can be an id.
std::string_view id_in_row(const TableColumn& column, Offset row, std::string_view what);

/// A catalogue's cells by id. The catalogue must outlive it.
class CatalogueIndex {
 public:
  /// The ids are those of the column that is named, if there is one, and else the catalogue's own.
  /// Throws InputError if a row has none.
  explicit CatalogueIndex(const Catalogue& catalogue, const std::string& id_column = {});
  /// By the column that had the ids in training.
  CatalogueIndex(const Catalogue& catalogue, const std::optional<Features>& features)
      : CatalogueIndex(catalogue,
                       features && !catalogue.id_column_was_given ? features->id_column : std::string()) {}

  [[nodiscard]] const Catalogue& catalogue() const { return catalogue_; }
  [[nodiscard]] const std::string& id_column() const { return id_column_; }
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
  std::string id_column_;
  Ids ids_;
  Array<Offset> rows_;
  Array<Offset> starts_;
};

}  // namespace halfstep
