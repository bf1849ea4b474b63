#include "job/tables/id_list.hpp"

#include <fstream>

#include "data/column_names.hpp"
#include "query/item_filter.hpp"
#include "tables/records.hpp"

namespace halfstep {

namespace {

/// Of the one that names the side's ids best, or nothing.
std::optional<std::size_t> id_column_of(const RecordScanner& header, Axis axis) {
  std::optional<std::size_t> best;
  int best_rank = 0;
  for (std::size_t column = 0; column < header.fields().size(); ++column) {
    const ColumnName name(header.fields()[column].text());
    const int rank = name.plain() == "id" ? 1
                                          : 2 * name.id_rank(axis == Axis::kUsers ? ColumnName::Of::kUser
                                                                                  : ColumnName::Of::kItem);
    if (rank > best_rank) std::tie(best, best_rank) = std::pair(column, rank);
  }
  return best;
}

std::vector<std::string> rest_of_column(RecordScanner& lines, std::size_t column) {
  std::vector<std::string> ids;
  while (lines.next()) {
    if (column < lines.fields().size()) ids.push_back(lines.fields()[column].text());
  }
  std::erase(ids, "");
  return ids;
}

}  // namespace

std::vector<std::string> read_id_list(const std::string& path, Axis axis, const StoredIds& known) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path))
    refuse("cannot read {}: {}", path, std::generic_category().message(file ? EISDIR : errno));
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.find('\0') != std::string::npos)
    refuse("{} is not plain text in UTF-8; it should hold one id a line", path);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  RecordScanner lines(text, std::string_view(&kUnitSeparator, 1));
  std::vector<std::string> ids = rest_of_column(lines, 0);
  if (ids.empty() || known.find(ids[0])) return ids;
  for (const std::string_view separator : {"\t", ";", ","}) {
    RecordScanner table(text, separator);
    if (!table.next() || (separator != "," && table.fields().size() < 2)) continue;
    const std::optional<std::size_t> column = id_column_of(table, axis);
    if (!column) continue;
    // Under a lone heading, a comma is part of an id.
    return table.fields().size() > 1 ? rest_of_column(table, *column)
                                     : std::vector(ids.begin() + 1, ids.end());
  }
  return ids;
}

std::vector<std::string> read_allowed(const std::string& path, const Ids& items, const JobObserver& voice) {
  std::vector<std::string> ids = read_id_list(path, Axis::kItems, StoredIds(items));
  if (!ids.empty() &&
      std::ranges::none_of(ids, [&](const std::string& id) { return items.find(id).has_value(); }))
    refuse("the model has none of the items in {}, such as {}; it should hold one id a line", path,
           shown(ids[0]));
  std::ranges::for_each(warnings_of_unknown_items(items, ids, path), voice.on_warning);
  return ids;
}

std::vector<std::string> read_blocked(const std::string& path, const Ids& items, const JobObserver& voice) {
  std::vector<std::string> ids = read_id_list(path, Axis::kItems, StoredIds(items));
  std::ranges::for_each(warnings_of_unknown_items(items, ids, path), voice.on_warning);
  return ids;
}

}  // namespace halfstep
