#include <numeric>

#include "base/fail.hpp"
#include "halfstep/export.hpp"
#include "halfstep/tables.hpp"
#include "tables/table_writer.hpp"

namespace halfstep {
namespace {

void write_side(const std::filesystem::path& folder, const Ids& ids, std::span<const float> rows, int width) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) refuse("cannot write {}: {}", folder.string(), error.message());
  TableWriter writer(folder / "part-00000.parquet", {"id", "features"});
  const Offset batch = (Offset{1} << 24) / width;
  for (Offset first = 0; first < ids.size(); first += batch) {
    std::vector<Index> own(std::min(batch, ids.size() - first));
    std::iota(own.begin(), own.end(), static_cast<Index>(first));
    writer.write(std::array<ColumnCells, 2>{
        IdCells{&ids, own}, ListCells{rows.subspan(first * width, own.size() * width), width}});
  }
  writer.finish();
}

}  // namespace

void export_parquet(const Model& model, const std::filesystem::path& folder) {
  const PlainFactors plain = plain_factors(model);
  write_side(folder / "userFactors", model.users.ids, plain.users, plain.factors);
  write_side(folder / "itemFactors", model.items.ids, plain.items, plain.factors);
}

}  // namespace halfstep
