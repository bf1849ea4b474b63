#include "job/tables/item_list.hpp"

#include <fstream>

#include "base/fail.hpp"
#include "tables/records.hpp"

namespace halfstep {

std::vector<Index> read_item_list(const std::string& path, const Ids& items, const JobObserver& voice) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) refuse("cannot read {}", path);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  std::vector<Index> rows;
  std::vector<std::string> unknown;
  for (RecordScanner lines(text, std::string_view(&kUnitSeparator, 1)); lines.next();) {
    const std::string id = lines.fields()[0].text();
    if (const std::optional<Index> row = items.find(id)) {
      rows.push_back(*row);
    } else if (!id.empty()) {
      unknown.push_back(id);
    }
  }
  if (rows.empty() && !unknown.empty())
    refuse("the model has none of the items in {}, such as {}; it should hold one id a line", path,
           shown(unknown[0]));
  if (!unknown.empty())
    voice.on_warning(fmt::format("the model lacks {} of the items in {}, such as {}", unknown.size(), path,
                                 shown(unknown[0])));
  return rows;
}

}  // namespace halfstep
