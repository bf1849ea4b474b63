#include "data/features.hpp"

#include <cmath>
#include <numeric>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "data/column_names.hpp"

namespace halfstep {
namespace {

/// As ColumnName::plain() gives them.
constexpr std::array<std::string_view, 10> kLabelsOfTotals{
    "total",   "totals", "subtotal", "grandtotal", "sum",
    "average", "summe",  "gesamt",   "ergebnis",   "gesamtergebnis"};

struct Cell {
  Index feature;
  double value;
};

/// The catalogue's column for each of the features'.
std::vector<const TableColumn*> find_columns(const Features& features, const CatalogueIndex& index) {
  const Catalogue& catalogue = index.catalogue();
  std::vector<const TableColumn*> found;
  for (const Features::Column& wanted : features.columns) {
    const auto column = std::ranges::find(catalogue.columns, wanted.name, &TableColumn::name);
    // A feature that was taken for the ids means that their own column is missing.
    if (column == catalogue.columns.end() || wanted.name == index.id_column())
      refuse("the model was trained with the column {}, which these features lack",
             shown(wanted.name == catalogue.id_column && !features.id_column.empty() ? features.id_column
                                                                                     : wanted.name));
    found.push_back(&*column);
  }
  return found;
}

/// Without the constant. A category's values that training never saw are passed over.
std::vector<Cell> cells_of(const Features& features, const CatalogueIndex& index,
                           std::span<const TableColumn* const> columns, Index id) {
  std::vector<Cell> cells;
  std::vector<std::size_t> of_categories;
  double squares = 0;
  Index first = 0;
  for (std::size_t i = 0; i < columns.size(); first += features.columns[i++].size) {
    const Index size = features.columns[i].size;
    if (features.columns[i].kind != FeatureKind::kCategory) {
      for (Index at = first; const double number : index.numbers_of(id, *columns[i], size)) {
        cells.push_back({at, std::clamp((number - features.centres[at]) * features.scales[at],
                                        -kFarthestDeviations, kFarthestDeviations)});
        ++at;
      }
      continue;
    }
    const auto values = std::span(features.values).subspan(first, size);
    for (const std::string& word : index.words_of(id, *columns[i])) {
      const auto value = std::ranges::lower_bound(values, word);
      if (value == values.end() || *value != word) continue;
      const Index at = first + static_cast<Index>(value - values.begin());
      of_categories.push_back(cells.size());
      squares += std::pow(cells.emplace_back(Cell{at, features.scales[at]}).value, 2);
    }
  }
  for (const std::size_t cell : of_categories) cells[cell].value /= std::sqrt(squares);
  return cells;
}

std::optional<std::string> warning_of_twins(const Ids& added, const Ids& known, std::string_view side) {
  for (Index row = 0; row < added.size(); ++row) {
    std::string_view plain = added[row];
    if (plain.ends_with(".0")) plain.remove_suffix(2);
    plain.remove_prefix(std::min(plain.find_first_not_of('0'), plain.size()));
    if (plain == added[row] || !known.find(plain) || known.find(added[row])) continue;
    return fmt::format(
        "--{0}-features has the {0} {1}, which is taken for another than {2}; ids must be written alike",
        side, shown(added[row]), shown(plain));
  }
  return std::nullopt;
}

}  // namespace

HostSparse<float> features_of(const Features& features, const CatalogueIndex& index,
                              std::span<const Index> places) {
  constexpr Offset kBlock = 16 * kRowBlock;
  const auto columns =
      index.ids().size() > 0 ? find_columns(features, index) : std::vector<const TableColumn*>();
  HostSparse<float> all{std::ssize(places), features.size(), Array<Offset>(places.size() + 1, 0)};
  std::vector<HostSparse<float>> blocks(ceil_div(all.rows, kBlock));
  parallel_for(all.rows, kBlock, [&](Offset row) {
    std::vector<Cell> cells =
        places[row] < 0 ? std::vector<Cell>() : cells_of(features, index, columns, places[row]);
    cells.push_back({features.size() - 1, 1});
    all.offsets[row + 1] = std::ssize(cells);
    for (const Cell& cell : cells) {
      blocks[row / kBlock].indices.push_back(cell.feature);
      blocks[row / kBlock].values.push_back(static_cast<float>(cell.value));
    }
  });
  std::partial_sum(all.offsets.begin(), all.offsets.end(), all.offsets.begin());
  all.indices.resize(all.offsets.back());
  all.values.resize(all.offsets.back());
  parallel_for(std::ssize(blocks), 1, [&](Offset i) {
    std::ranges::copy(blocks[i].indices, &all.indices[all.offsets[i * kBlock]]);
    std::ranges::copy(blocks[i].values, &all.values[all.offsets[i * kBlock]]);
  });
  return all;
}

std::vector<std::string> warnings_of_values(const Features& features, const CatalogueIndex& index,
                                            std::span<const Index> places) {
  const std::vector<const TableColumn*> columns = find_columns(features, index);
  std::vector<std::string> warnings;
  Index first = 0;
  for (std::size_t i = 0; i < columns.size(); first += features.columns[i++].size) {
    if (features.columns[i].kind != FeatureKind::kCategory) {
      if (!columns[i]->reading_is_guessed) continue;
      warnings.push_back(fmt::format(
          "in the column {}, {}; if that is wrong, write it without thousands marks and with a further digit",
          shown(columns[i]->name), columns[i]->sample_reading));
      continue;
    }
    const auto values = std::span(features.values).subspan(first, features.columns[i].size);
    const auto is_known = [&](const std::string& word) { return std::ranges::binary_search(values, word); };
    Offset strangers = 0;
    std::string example;
    for (const Index place : places) {
      const std::vector<std::string> words =
          place < 0 ? std::vector<std::string>() : index.words_of(place, *columns[i]);
      if (words.empty() || std::ranges::any_of(words, is_known)) continue;
      if (strangers++ == 0) example = words[0];
    }
    if (strangers > 0) {
      warnings.push_back(fmt::format(
          "in the column {}, {} of the new ids have only values that no id had in training, such as {}",
          shown(columns[i]->name), strangers, shown(example)));
    }
  }
  return warnings;
}

std::vector<std::string> warnings_of_ids(const Ids& added, const Ids& known, std::string_view side) {
  std::vector<std::string> warnings;
  if (const auto warning = warning_of_twins(added, known, side)) warnings.push_back(*warning);
  for (Index row = 0; row < added.size(); ++row) {
    if (added[row].find_first_of("0123456789") != std::string_view::npos || known.find(added[row])) continue;
    const ColumnName name(added[row]);
    const bool is_total = std::ranges::count(kLabelsOfTotals, name.plain()) > 0;
    if (!is_total && !name.may_name_ids(side == "user" ? ColumnName::Of::kUser : ColumnName::Of::kItem))
      continue;
    warnings.push_back(fmt::format(
        "--{0}-features adds the {0} {1}; if that is {2}", side, shown(added[row]),
        is_total ? "a row of totals, remove it" : "a header, make it the only one, and the first line"));
    break;
  }
  return warnings;
}

Side prior_means(const Features& features, const HostSparse<float>& rows, const TrainOptions& options) {
  const auto times = [&](const Array<float>& weights, float least) {
    const Offset width = std::ssize(weights) / features.size();
    Array<float> means(rows.rows * width);
    parallel_for(rows.rows, kRowBlock, [&](Offset row) {
      std::vector<double> sum(width);
      for (Offset i = rows.offsets[row]; i < rows.offsets[row + 1]; ++i) {
        for (Offset j = 0; j < width; ++j)
          sum[j] += double{rows.values[i]} * weights[rows.indices[i] * width + j];
      }
      for (Offset j = 0; j < width; ++j) means[row * width + j] = std::max(static_cast<float>(sum[j]), least);
    });
    return means;
  };
  return {{},
          times(features.weights, options.nonnegative ? 0 : -INFINITY),
          times(features.bias_weights, -INFINITY)};
}

}  // namespace halfstep
