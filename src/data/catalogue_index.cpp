#include "data/catalogue_index.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.hpp"
#include "base/spaces.hpp"
#include "data/cells.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

std::string_view id_in_row(const TableColumn& column, Offset row, std::string_view what) {
  const bool is_one = column.numbers.empty() && column.offsets[row + 1] == column.offsets[row] + 1;
  const std::string_view id = is_one ? without_spaces(column.words[column.offsets[row]]) : "";
  if (const char* fault = id_fault(id))
    refuse("the {} of row {}, in the column {}, {}", what, row + 1, shown(column.name), fault);
  return id;
}

CatalogueIndex::CatalogueIndex(const Catalogue& catalogue, const std::string& id_column)
    : catalogue_(catalogue), rows_(catalogue.ids.size()) {
  const auto named = std::ranges::find(catalogue.columns, id_column, &TableColumn::name);
  const bool others = named != catalogue.columns.end() && id_column != catalogue.id_column;
  for (Offset row = 0; others && row < named->rows(); ++row) id_in_row(*named, row, "id");
  id_column_ = others ? id_column : catalogue.id_column;
  const std::vector<std::string>& ids = others ? named->words : catalogue.ids;
  std::iota(rows_.begin(), rows_.end(), 0);
  std::ranges::sort(rows_, Ids::precedes, [&](Offset row) { return std::string_view(ids[row]); });
  std::string lines;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (i > 0 && ids[rows_[i]] == ids[rows_[i - 1]]) continue;
    starts_.push_back(static_cast<Offset>(i));
    (lines += ids[rows_[i]]) += '\n';
  }
  starts_.push_back(std::ssize(rows_));
  ids_ = Ids(std::move(lines));
}

std::vector<std::string> CatalogueIndex::words_of(Index id, const TableColumn& column) const {
  std::vector<std::string> words;
  for (const Offset row : rows_of(id)) {
    for (Offset i = column.offsets[row]; i < column.offsets[row + 1]; ++i)
      words.push_back(column.words.empty() ? fmt::to_string(column.numbers[i]) : column.words[i]);
  }
  std::ranges::sort(words);
  words.erase(std::ranges::unique(words).begin(), words.end());
  return words;
}

std::vector<double> CatalogueIndex::numbers_of(Index id, const TableColumn& column, Index size) const {
  // Sorted, so that their mean does not depend on the order of the rows.
  std::vector<std::vector<float>> given;
  for (const Offset row : rows_of(id)) {
    const Offset first = column.offsets[row];
    const Offset count = column.offsets[row + 1] - first;
    if (count == 0) continue;
    if (count != size)
      refuse(
          "{} has {} numbers in the column {}, which takes {}; if they are no embedding, --feature-columns "
          "can take them as a category",
          shown(ids_[id]), count, shown(column.name), size);
    for (std::vector<float>& own = given.emplace_back(); std::ssize(own) < size;) {
      const Offset at = first + std::ssize(own);
      const double number =
          column.words.empty() ? column.numbers[at] : to_number(column.words[at]).value_or(NAN);
      if (!(std::abs(number) < 1e30)) {
        refuse(
            "{} has {} in the column {}, which is taken for numbers; leave the cell empty, or give "
            "--feature-columns another kind",
            shown(ids_[id]), shown(column.words.empty() ? fmt::to_string(number) : column.words[at]),
            shown(column.name));
      }
      own.push_back(static_cast<float>(number));
    }
  }
  std::ranges::sort(given);
  std::vector<double> mean(given.empty() ? 0 : size);
  for (const std::vector<float>& own : given) {
    for (Index i = 0; i < size; ++i) mean[i] += own[i] / static_cast<double>(given.size());
  }
  return mean;
}

}  // namespace halfstep
