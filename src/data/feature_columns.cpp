// What each column of a catalogue is taken for, and how its features are scaled.

#include <cmath>
#include <sstream>
#include <unordered_map>
#include <unordered_set>

#include "base/fail.hpp"
#include "data/cells.hpp"
#include "data/column_names.hpp"
#include "data/features.hpp"

namespace halfstep {
namespace {

/// A column is nearly unique, as titles are, if this share of its cells have a value that no other id has.
constexpr double kUniqueShare = 0.8;
/// So many numbers beside some words may be a category, as sizes are.
constexpr std::size_t kMostSizes = 50;

struct Choice {
  std::string name;
  std::optional<FeatureKind> kind;
};

std::vector<Choice> parse_choices(std::span<const std::string> lists) {
  std::vector<Choice> choices;
  for (const std::string& list : lists) {
    std::istringstream texts(list);
    for (std::string text; std::getline(texts, text, ',');) {
      const std::size_t colon = text.rfind(':');
      const auto kind =
          colon == std::string::npos ? std::nullopt : named<FeatureKind>(text.substr(colon + 1));
      choices.push_back({kind ? text.substr(0, colon) : text, kind});
    }
  }
  return choices;
}

bool has_column(const Catalogue* catalogue, const std::string& name) {
  return catalogue != nullptr && std::ranges::count(catalogue->columns, name, &TableColumn::name) > 0;
}

/// Of a row that has cells, if all those have as many. Otherwise 0.
Index common_length(const TableColumn& column) {
  Offset common = 0;
  for (Offset row = 0; row < column.rows(); ++row) {
    const Offset length = column.offsets[row + 1] - column.offsets[row];
    if (length > 0 && common > 0 && length != common) return 0;
    common = std::max(common, length);
  }
  return static_cast<Index>(common);
}

/// Such as "brand_id" or "zipCode".
bool names_codes(const std::string& name) {
  const std::string plain = ColumnName(name).plain();
  const auto ends_with = [&](std::string_view end) { return name.ends_with(end); };
  const auto is_last = [&](std::string_view word) { return plain.ends_with(word); };
  return plain == "id" ||
         std::ranges::any_of(std::array{"_id", "_ID", " id", " ID", "Id", "ID", "_ids", "Ids"}, ends_with) ||
         std::ranges::any_of(
             std::array{"code", "zip", "category", "brand", "genre", "type", "tag", "group", "occupation"},
             is_last);
}

FeatureKind kind_of(const CatalogueIndex& index, const TableColumn& column) {
  if (!column.numbers.empty())
    return common_length(column) == 1 ? FeatureKind::kNumber : FeatureKind::kEmbedding;
  bool whole = true;
  std::size_t others = 0;
  std::unordered_set<double> distinct;
  for (const std::string& word : column.words) {
    const std::optional<double> number = to_number(word);
    if (!number && ++others * 10 > column.words.size()) return FeatureKind::kCategory;
    if (number && distinct.size() <= kMostSizes) distinct.insert(*number);
    whole = whole && (!number || *number == std::trunc(*number));
  }
  const Index length = common_length(column);
  // Many numbers with a stray word among them are numbers, and the word is refused.
  if (others > 0 && (distinct.size() <= kMostSizes || length != 1)) return FeatureKind::kCategory;
  // So are lists of unequal lengths, such as 7.5|8, whose few numbers come again and again.
  if (length == 0 && distinct.size() <= kMostSizes && column.words.size() > 2 * distinct.size())
    return FeatureKind::kCategory;
  if (length == 1 && names_codes(column.name)) return FeatureKind::kCategory;
  if (!whole) return length == 1 ? FeatureKind::kNumber : FeatureKind::kEmbedding;
  if (length != 1) return FeatureKind::kCategory;
  for (Index id = 0; id < index.ids().size(); ++id) {
    if (index.words_of(id, column).size() > 1) return FeatureKind::kCategory;
  }
  return FeatureKind::kNumber;
}

class Definer {
 public:
  Definer(const CatalogueIndex& index, std::span<const Index> warm) : index_(index), warm_(warm) {}

  /// Returns what became of it, in words.
  std::string add(const TableColumn& column, const Choice* choice) {
    if (column.offsets.back() == 0) return "is left out, since it is empty or nested";
    const FeatureKind kind = choice != nullptr && choice->kind ? *choice->kind : kind_of(index_, column);
    const Index before = features.size();
    std::string outcome = kind == FeatureKind::kCategory ? add_categories(column, choice != nullptr)
                                                         : add_numbers(column, kind);
    if (features.size() == before) return outcome;
    features.columns.push_back({column.name, kind, features.size() - before});
    if (kind != FeatureKind::kCategory && !column.sample_reading.empty())
      outcome += "; " + column.sample_reading;
    return outcome;
  }

  Features features;

 private:
  void add_feature(std::string value, double centre, double scale) {
    features.values.push_back(std::move(value));
    features.centres.push_back(static_cast<float>(centre));
    features.scales.push_back(static_cast<float>(scale));
  }

  std::string add_categories(const TableColumn& column, bool chosen) {
    std::unordered_map<std::string, Offset> counts;
    Offset cells = 0;
    for (const Index id : warm_) {
      if (id < 0) continue;
      for (std::string& word : index_.words_of(id, column)) {
        ++counts[std::move(word)];
        ++cells;
      }
    }
    const auto unique = std::ranges::count_if(counts, [](const auto& value) { return value.second == 1; });
    if (!chosen && static_cast<double>(unique) > kUniqueShare * static_cast<double>(cells))
      return "is left out, since it is nearly unique; --feature-columns can name it";
    std::vector<std::pair<std::string, Offset>> values(counts.begin(), counts.end());
    std::erase_if(values, [&](const auto& value) { return value.second == std::ssize(warm_); });
    std::ranges::sort(values);
    for (auto& [value, count] : values)
      add_feature(std::move(value), 0,
                  std::log(static_cast<double>(warm_.size()) / static_cast<double>(count)));
    return values.empty()
               ? kNoUse
               : fmt::format("is a category of {} value{}", values.size(), values.size() == 1 ? "" : "s");
  }

  /// Welford's running mean, and sum of squares about it.
  struct Spread {
    std::vector<double> means;
    double squares = 0;
    double count = 0;

    [[nodiscard]] bool exists() const { return squares > 1e-60 * count; }
    [[nodiscard]] double scale() const { return std::sqrt(count / squares); }
  };

  template <class Counts>
  [[nodiscard]] Spread spread_of(const TableColumn& column, Index size, const Counts& counts) const {
    Spread spread{std::vector<double>(size)};
    for (const Index id : warm_) {
      const std::vector<double> own = id < 0 ? std::vector<double>() : index_.numbers_of(id, column, size);
      if (own.empty() || !counts(own)) continue;
      ++spread.count;
      for (std::size_t i = 0; i < own.size(); ++i) {
        const double before = own[i] - spread.means[i];
        spread.means[i] += before / spread.count;
        spread.squares += before * (own[i] - spread.means[i]);
      }
    }
    return spread;
  }

  /// An embedding keeps its shape: its dimensions share the scale that gives it a mean square length of 1.
  std::string add_numbers(const TableColumn& column, FeatureKind kind) {
    const Index size =
        kind == FeatureKind::kNumber ? 1 : static_cast<Index>(*std::ranges::upper_bound(column.offsets, 0));
    Spread spread = spread_of(column, size, [](const std::vector<double>& /*numbers*/) { return true; });
    if (!spread.exists()) return kNoUse;
    if (kind == FeatureKind::kNumber) {
      // A price of 999999 that stands for none would leave the real ones no room.
      const Spread usual = spread_of(column, size, [&](const std::vector<double>& own) {
        return std::abs(own[0] - spread.means[0]) * spread.scale() <= kFarthestDeviations;
      });
      if (usual.exists() && usual.scale() > kLeastSqueeze * spread.scale()) spread = usual;
    }
    for (const double mean : spread.means) add_feature("", mean, spread.scale());
    return kind == FeatureKind::kNumber ? "is a number" : fmt::format("is an embedding of {} numbers", size);
  }

  /// Far numbers count toward the deviation unless they multiply it by more than this.
  static constexpr double kLeastSqueeze = 10;
  static constexpr const char* kNoUse = "is left out, since it tells no ids with entries apart";

  const CatalogueIndex& index_;
  std::span<const Index> warm_;
};

}  // namespace

void check_chosen_columns(const Catalogues& catalogues) {
  if (!catalogues.columns.empty() && !catalogues.users && !catalogues.items)
    refuse("--feature-columns needs --item-features or --user-features");
  for (const Choice& choice : parse_choices(catalogues.columns)) {
    if (!has_column(catalogues.users.get(), choice.name) &&
        !has_column(catalogues.items.get(), choice.name)) {
      refuse(
          "--feature-columns names {}, which is no column of features. A kind after a colon is category, "
          "number or embedding",
          shown(choice.name));
    }
  }
}

Features define_features(const CatalogueIndex& index, std::span<const Index> warm,
                         std::span<const std::string> chosen,
                         const std::function<void(const std::string&)>& say) {
  const Catalogue& catalogue = index.catalogue();
  std::vector<Choice> choices = parse_choices(chosen);
  std::erase_if(choices, [&](const Choice& choice) { return !has_column(&catalogue, choice.name); });
  // In the order of their names, so that the file's does not count.
  std::vector<const TableColumn*> columns;
  columns.reserve(catalogue.columns.size());
  for (const TableColumn& column : catalogue.columns) {
    if (column.name != index.id_column()) columns.push_back(&column);
  }
  std::ranges::sort(columns, {}, &TableColumn::name);
  if (const auto twin = std::ranges::adjacent_find(columns, {}, &TableColumn::name); twin != columns.end())
    refuse("two columns are named {}", shown((*twin)->name));

  Definer definer(index, warm);
  definer.features.id_column = index.id_column();
  for (const TableColumn* column : columns) {
    const auto choice = std::ranges::find(choices, column->name, &Choice::name);
    if (choice == choices.end() && !choices.empty()) continue;
    say(fmt::format("{} {}", shown(column->name),
                    definer.add(*column, choice == choices.end() ? nullptr : &*choice)));
  }
  if (definer.features.columns.empty())
    refuse("none of its columns gives a feature; --feature-columns chooses them");
  return std::move(definer.features);
}

}  // namespace halfstep
