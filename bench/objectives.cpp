#include <fmt/format.h>

#include "base/random.hpp"
#include "halfstep/halfstep.hpp"
#include "measurements.hpp"

namespace halfstep::bench {
namespace {

/// A number for each item, and `each` tags of `tags`. Half of the draws are even, and half crowd at the first
/// tags.
std::shared_ptr<const Catalogue> catalogue_of(const Ids& items, Index tags, int each) {
  std::vector<TableColumn> columns{{"item"}, {"tags"}, {"year"}};
  for (Index item = 0; item < items.size(); ++item) {
    columns[0].words.emplace_back(items[item]);
    for (int i = 0; i < each; ++i) {
      const double drawn = to_uniform(draw(item, i));
      columns[1].words.push_back(
          fmt::format("tag{}", static_cast<Index>(i % 2 == 0 ? drawn * tags : std::pow(tags, drawn))));
    }
    columns[2].words.push_back(std::to_string(1950 + draw(item, each) % 70));
    for (TableColumn& column : columns) column.end_row();
  }
  return std::make_shared<Catalogue>(Catalogue::of(std::move(columns), "item"));
}

}  // namespace

std::string measure_objective(Interactions data, TrainOptions options, const std::string& objective) {
  options.iterations = kIterations;
  options.nonnegative = objective == "nonnegative";
  if (objective == "genres") data.catalogues.items = catalogue_of(data.items, 30, 3);
  if (objective == "tags") data.catalogues.items = catalogue_of(data.items, 100'000, 10);
  Context gpu({.device = Device::kCuda});
  const Model model = train(gpu, std::move(data), options);
  return fmt::format(
      R"("ms": {:.3f}, "features": {}, "rescued_rows": {})", median_seconds(model.history) * 1e3,
      model.items.features ? model.items.features->size() - 1 : 0, model.history.back().rescued_rows);
}

}  // namespace halfstep::bench
