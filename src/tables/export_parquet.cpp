#include <numeric>

#include "halfstep/export.hpp"
#include "halfstep/tables.hpp"
#include "tables/table_writer.hpp"

namespace halfstep {
namespace {

void write_side(const File& file, const Ids& ids, std::span<const float> rows, int width) {
  TableWriter writer(file, {"id", "features"});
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
  OutputFile users(folder / "userFactors/part-00000.parquet", Parents::kMake);
  OutputFile items(folder / "itemFactors/part-00000.parquet", Parents::kMake);
  write_side(users.file(), model.users.ids, plain.users, plain.factors);
  write_side(items.file(), model.items.ids, plain.items, plain.factors);
  OutputFile::commit_together({&users, &items});
}

}  // namespace halfstep
