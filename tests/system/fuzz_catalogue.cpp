// A catalogue in a text file, from its bytes to the features of its ids.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/features.hpp"
#include "halfstep/tables.hpp"
#include "tests/system/fuzz_readers.hpp"

namespace halfstep::fuzz {

void read_features(const Input& input) {
  if (is_for_arrow(input.text)) return;
  const Catalogue catalogue = read_catalogue(as_file(input.text), "item");
  const CatalogueIndex index(catalogue);
  // The first stands for an id that the catalogue lacks.
  std::vector<Index> places(index.ids().size() + 1);
  std::iota(places.begin(), places.end(), -1);
  const std::span warm = std::span(places).first(input.bit(0) ? places.size() : (places.size() + 1) / 2);
  std::vector<std::string> chosen;
  if (input.bit(1)) chosen.push_back(fmt::format("x:{}", kNames<FeatureKind>.at((input.choice >> 2U) % 3)));

  const Features features = define_features(index, warm, chosen, [](const std::string& /*note*/) {});
  const HostSparse<float> rows = features_of(features, index, places);
  require(std::ranges::all_of(rows.values, [](float value) { return std::isfinite(value); }));
  require(std::ranges::all_of(rows.indices, [&](Index at) { return at >= 0 && at < features.size(); }));
  require(std::ranges::none_of(features.values,
                               [](const std::string& word) { return word.find('\n') != std::string::npos; }));
  static_cast<void>(warnings_of_values(features, index, places));
}

}  // namespace halfstep::fuzz
