#include "job/tables/id_list.hpp"

#include <fstream>

#include "data/column_names.hpp"
#include "query/item_filter.hpp"
#include "tables/records.hpp"

namespace halfstep {

namespace {

bool names_ids(const ColumnName& name) {
  return name.plain() == "id" ||
         name.id_rank(ColumnName::Of::kUser) + name.id_rank(ColumnName::Of::kItem) > 0;
}

}  // namespace

std::vector<std::string> read_id_list(const std::string& path, const StoredIds& known) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) refuse("cannot read {}", path);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.find('\0') != std::string::npos)
    refuse("{} is not plain text in UTF-8; it should hold one id a line", path);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  std::vector<std::string> ids;
  for (RecordScanner lines(text, std::string_view(&kUnitSeparator, 1)); lines.next();) {
    if (std::string id = lines.fields()[0].text(); !id.empty()) ids.push_back(std::move(id));
  }
  if (!ids.empty() && names_ids(ColumnName(ids[0])) && !known.find(ids[0])) ids.erase(ids.begin());
  return ids;
}

std::vector<std::string> read_allowed(const std::string& path, const Ids& items, const JobObserver& voice) {
  std::vector<std::string> ids = read_id_list(path, StoredIds(items));
  if (!ids.empty() &&
      std::ranges::none_of(ids, [&](const std::string& id) { return items.find(id).has_value(); }))
    refuse("the model has none of the items in {}, such as {}; it should hold one id a line", path,
           shown(ids[0]));
  std::ranges::for_each(warnings_of_unknown_items(items, ids, path), voice.on_warning);
  return ids;
}

std::vector<std::string> read_blocked(const std::string& path, const Ids& items, const JobObserver& voice) {
  std::vector<std::string> ids = read_id_list(path, StoredIds(items));
  std::ranges::for_each(warnings_of_unknown_items(items, ids, path), voice.on_warning);
  return ids;
}

}  // namespace halfstep
