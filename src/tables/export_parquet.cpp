#include <charconv>
#include <numeric>

#include "base/fail.hpp"
#include "halfstep/export.hpp"
#include "halfstep/tables.hpp"
#include "tables/table_writer.hpp"

namespace halfstep {
namespace {

/// Calls write(first row, rows) for batches that cover [0, count).
template <class Write>
void in_batches(Offset count, Offset batch, const Write& write) {
  for (Offset first = 0; first < count; first += batch) {
    std::vector<Index> rows(std::min(batch, count - first));
    std::iota(rows.begin(), rows.end(), static_cast<Index>(first));
    write(first, std::span<const Index>(rows));
  }
}

/// `numbers` stand for the ids, unless there are none.
void write_side(const File& file, const Ids& ids, std::span<const Index> numbers,
                std::span<const float> table, int width) {
  TableWriter writer(file, {"id", "features"});
  in_batches(ids.size(), (Offset{1} << 24) / width, [&](Offset first, std::span<const Index> rows) {
    writer.write(std::array<ColumnCells, 2>{
        numbers.empty() ? ColumnCells(IdCells{&ids, rows}) : numbers.subspan(first, rows.size()),
        ListCells{table.subspan(first * width, rows.size() * width), width}});
  });
  writer.finish();
}

/// The ids themselves if Spark can take every one, and otherwise the rows.
std::vector<Index> numbers_for(const Ids& ids) {
  std::vector<Index> numbers(ids.size());
  for (Index row = 0; row < ids.size(); ++row) {
    std::from_chars(ids[row].begin(), ids[row].end(), numbers[row]);
    if (std::to_string(numbers[row]) == ids[row]) continue;
    std::iota(numbers.begin(), numbers.end(), 0);
    break;
  }
  return numbers;
}

void write_for_spark(const File& factors, const File& map, const Ids& ids, std::span<const float> table,
                     int width) {
  const std::vector<Index> numbers = numbers_for(ids);
  write_side(factors, ids, numbers, table, width);
  TableWriter writer(map, {"id", "original"});
  in_batches(ids.size(), kRowGroup / 4, [&](Offset first, std::span<const Index> rows) {
    writer.write(
        std::array<ColumnCells, 2>{std::span(numbers).subspan(first, rows.size()), IdCells{&ids, rows}});
  });
  writer.finish();
}

/// The one line that Spark's DefaultParamsReader parses. The version is that of the layout.
std::string spark_metadata(const Model& model, int rank) {
  return fmt::format(
      R"({{"class":"org.apache.spark.ml.recommendation.ALSModel","timestamp":0,"sparkVersion":"3.5.3",)"
      R"("uid":"halfstep_{:016x}","paramMap":{{}},"defaultParamMap":{{"userCol":"user","itemCol":"item",)"
      R"("predictionCol":"prediction","coldStartStrategy":"nan","blockSize":4096}},"rank":{}}})"
      "\n",
      model.data.fingerprint, rank);
}

OutputFile table_in(const std::filesystem::path& folder, const char* name) {
  return OutputFile(folder / name / "part-00000.parquet", Parents::kMake);
}

}  // namespace

void export_parquet(const Model& model, const std::filesystem::path& folder) {
  if (std::filesystem::exists(folder / "userIds"))
    refuse("{} holds an export for Spark, which this would leave half replaced; remove it first",
           folder.string());
  const PlainFactors plain = plain_factors(model);
  OutputFile users = table_in(folder, "userFactors");
  OutputFile items = table_in(folder, "itemFactors");
  write_side(users.file(), model.users.ids, {}, plain.users, plain.factors);
  write_side(items.file(), model.items.ids, {}, plain.items, plain.factors);
  OutputFile::commit_together({&users, &items});
}

void export_spark(const Model& model, const std::filesystem::path& folder) {
  if (std::filesystem::exists(folder / "metadata/_SUCCESS"))
    refuse("{} holds a model that Spark saved, whose parts would be mixed with these; remove it first",
           folder.string());
  const PlainFactors plain = plain_factors(model);
  OutputFile users = table_in(folder, "userFactors");
  OutputFile items = table_in(folder, "itemFactors");
  OutputFile user_ids = table_in(folder, "userIds");
  OutputFile item_ids = table_in(folder, "itemIds");
  OutputFile metadata(folder / "metadata/part-00000", Parents::kMake);
  write_for_spark(users.file(), user_ids.file(), model.users.ids, plain.users, plain.factors);
  write_for_spark(items.file(), item_ids.file(), model.items.ids, plain.items, plain.factors);
  metadata.file().write(spark_metadata(model, plain.factors));
  OutputFile::commit_together({&users, &items, &user_ids, &item_ids, &metadata});
}

}  // namespace halfstep
