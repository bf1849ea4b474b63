#include "job/tables/item_list.hpp"

#include <fstream>

#include "base/fail.hpp"
#include "query/popularity.hpp"
#include "tables/records.hpp"

namespace halfstep {

std::vector<std::string> read_item_ids(const std::string& path, const Ids& items, const JobObserver& voice) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) refuse("cannot read {}", path);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  std::vector<std::string> ids;
  std::vector<std::string> unknown;
  for (RecordScanner lines(text, std::string_view(&kUnitSeparator, 1)); lines.next();) {
    const std::string id = lines.fields()[0].text();
    if (id.empty()) continue;
    ids.push_back(id);
    if (!items.find(id)) unknown.push_back(id);
  }
  if (ids.size() == unknown.size() && !unknown.empty())
    refuse("the model has none of the items in {}, such as {}; it should hold one id a line", path,
           shown(unknown[0]));
  if (!unknown.empty())
    voice.on_warning(fmt::format("the model lacks {} of the items in {}, such as {}", unknown.size(), path,
                                 shown(unknown[0])));
  return ids;
}

std::vector<Index> read_item_list(const std::string& path, const Ids& items, const JobObserver& voice) {
  return rows_among(items, read_item_ids(path, items, voice));
}

}  // namespace halfstep
