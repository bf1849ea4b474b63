#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "data/event_log.hpp"
#include "halfstep/generate.hpp"
#include "halfstep/tables.hpp"
#include "tables/table_writer.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

constexpr Offset kPartRows = 12'500'000;

/// Counts the distinct rows that many threads meet.
class RowsMet {
 public:
  explicit RowsMet(Index rows) : met_(rows) {}

  void add(std::span<const std::int64_t> rows) {
    for (const std::int64_t row : rows) {
      if (!met_[row].load(std::memory_order_relaxed)) met_[row].store(true, std::memory_order_relaxed);
    }
  }
  [[nodiscard]] Index count() const { return static_cast<Index>(std::count(met_.begin(), met_.end(), true)); }

 private:
  std::vector<std::atomic<bool>> met_;
};

ColumnCells cells_of(const EventColumn& column) {
  if (column.texts.empty()) return std::span<const std::int64_t>(column.rows);
  return std::span<const std::string_view>(column.texts);
}

Generated write_parts(const Shape& shape, const fs::path& folder, std::uint64_t seed) {
  const EventLog log(shape, seed);
  RowsMet users(shape.users);
  RowsMet items(shape.items);
  parallel_blocks(shape.entries, kPartRows, [&](Offset begin, Offset end) {
    const File file = File::create(folder / fmt::format("part-{:05}.parquet", begin / kPartRows));
    TableWriter writer(file, {"user", "item"});
    for (Offset first = begin; first < end; first += kRowGroup) {
      const Events events = log.draw_events(first, std::min(first + kRowGroup, end));
      writer.write(std::array{cells_of(events.users), cells_of(events.items)});
      users.add(events.users.rows);
      items.add(events.items.rows);
    }
    writer.finish();
    file.sync();
  });
  return {users.count(), items.count(), shape.entries};
}

/// The folder appears only once it is whole, since some of its parts would read as a smaller table.
Generated write_folder(const Shape& shape, const fs::path& folder, std::uint64_t seed) {
  StagedFolder staged(folder);
  const auto check_place = [&] {
    if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
      refuse("cannot write {}: it exists, and parts need a new or empty folder", folder.string());
  };
  check_place();
  const Generated made = write_parts(shape, staged.path(), seed);
  staged.commit(check_place);
  return made;
}

}  // namespace

Generated write_generated(const Shape& shape, const fs::path& path, std::uint64_t seed) {
  if (shape.kind != ShapeKind::kRatings && !path.empty() && !path.has_extension() && !fs::is_other(path))
    return write_folder(shape, path, seed);
  const Interactions data = generate(shape, seed);
  write_interactions(data, path);
  return {data.users.size(), data.items.size(), std::ssize(data.entries)};
}

}  // namespace halfstep
