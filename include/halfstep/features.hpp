#pragma once

// Side features: what is known of users or items beside their entries. docs/objectives.md defines their use.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "halfstep/array.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

/// A column of a table. Row r has the cells from offsets[r] to offsets[r + 1], which is none if it is missing
/// and several if it is a list. They are `words`, or in a column of lists of floats `numbers`.
struct TableColumn {
  std::string name;
  Array<Offset> offsets{0};
  std::vector<std::string> words;
  Array<float> numbers;
  /// How to read 1,369 and 1.369 if no other word of the column tells.
  bool decimal_comma = false;
  /// Catalogue::of() sets these: how it read the first number that had a comma or a thousands mark, and
  /// whether the column itself left that open.
  std::string sample_reading;
  bool reading_is_guessed = false;

  /// Gives the next row the cells that have been added since the last call.
  void end_row() { offsets.push_back(std::ssize(words) + std::ssize(numbers)); }
  [[nodiscard]] Offset rows() const { return std::ssize(offsets) - 1; }
};

/// A table of users or of items, in which an id may have several rows.
struct Catalogue {
  /// Finds the ids among equally long columns, and takes apart the lists that words spell, as in a|b or
  /// [a, b]. `side` is "user" or "item". A column named `id_column` has the ids, if there is one.
  /// Throws InputError if a row has no id.
  static Catalogue of(std::vector<TableColumn> columns, std::string_view side,
                      std::string_view id_column = {});

  std::string id_column;
  /// Of each row.
  std::vector<std::string> ids;
  std::vector<TableColumn> columns;
  /// Of the file or folder that it was read from, if any.
  std::string path;
  std::uint64_t bytes = 0;
  /// Whether the caller named the column of ids. If not, training may find that another has the data's.
  bool id_column_was_given = false;
  /// The cells of a column that seemed to number the rows, if no column is named as ids are.
  std::vector<std::string> row_labels;
};

/// Either may be null. In a job of several ranks, each has the whole of both.
struct Catalogues {
  std::shared_ptr<const Catalogue> users;
  std::shared_ptr<const Catalogue> items;
  /// The columns to train on, each as NAME or NAME:KIND. A catalogue with none of them gives all that suit.
  std::vector<std::string> columns;
};

enum class FeatureKind : std::uint8_t { kCategory, kNumber, kEmbedding };
template <>
inline constexpr std::array kNames<FeatureKind> = {"category", "number", "embedding"};

/// How a model turns a catalogue's rows into features f, and those into a prior mean W'f.
struct Features {
  struct Column {
    std::string name;
    FeatureKind kind = FeatureKind::kCategory;
    /// It gives the next so many features.
    Index size = 0;
  };

  std::vector<Column> columns;
  /// For each feature: its category's value, or else nothing; and the two numbers of (x - centre) * scale.
  std::vector<std::string> values;
  Array<float> centres;
  Array<float> scales;
  /// W has a row for each feature and a last for the constant: of factors, and in a model with biases of one.
  Array<float> weights;
  Array<float> bias_weights;
  /// Of the ids and their features in training.
  std::uint64_t fingerprint = 0;
  /// The catalogue's column that had the ids in training. Empty if that is not known.
  std::string id_column;

  /// With the constant.
  [[nodiscard]] Index size() const { return static_cast<Index>(values.size()) + 1; }
};

}  // namespace halfstep
