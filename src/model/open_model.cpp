#include "model/open_model.hpp"

#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "model/folder_reader.hpp"
#include "model/model_part.hpp"

namespace halfstep {
namespace {

StoredSide in_memory(const Side& side, int factors) {
  return {StoredIds(side.ids), StoredArray<float>(side.factors), StoredArray<float>(side.bias), factors};
}

template <class T>
StoredArray<T> mapped(Communicator& ranks, const FolderReader& reader, const std::string& name,
                      const NpyShape& shape) {
  MappedFile file = reader.map(name);
  StoredArray<T> array;
  collectively(ranks, [&] { array = {std::move(file), shape}; });
  return array;
}

OpenModel map_folder(Communicator& ranks, const std::filesystem::path& place) {
  const auto facts = std::make_shared<Model>();
  const FolderReader reader(ranks, place, *facts);
  reader.blaming("", [&] { check_options(*facts); });
  reader.read_catalogue(*facts);
  const Index users = reader.contents().users;
  const Offset page_ids = reader.contents().indexed_ids;
  const auto side = [&](const std::string& name, StoredIds ids) {
    const Offset rows = ids.size();
    const int factors = facts->options.factors;
    return StoredSide{
        std::move(ids), mapped<float>(ranks, reader, name + "_factors.npy", {rows, factors}),
        facts->options.bias ? mapped<float>(ranks, reader, name + "_bias.npy", {rows}) : StoredArray<float>(),
        factors};
  };
  // This comes first, since its size bears out the number of users.
  auto offsets = mapped<Offset>(ranks, reader, "seen_offsets.npy", {std::max<Offset>(users, 0) + 1});
  StoredArray<Offset> index;
  if (page_ids > 0)
    index = mapped<Offset>(ranks, reader, "user_id_index.npy", {ceil_div<Offset>(users, page_ids)});
  OpenModel model{facts,
                  side("user", {reader.map("user_ids.txt"), std::max(users, 0), std::move(index), page_ids}),
                  side("item", StoredIds(facts->items.ids)), std::move(offsets),
                  mapped<Index>(ranks, reader, "seen_items.npy", {facts->data.entries})};
  model.solved_items =
      facts->options.popularity_power == 0
          ? model.items.factors
          : mapped<float>(ranks, reader, "item_unscaled.npy", {model.items.rows(), model.items.width});
  return model;
}

}  // namespace

std::span<const Index> OpenModel::seen_by(Index user) const {
  const std::span<const Offset> ends = seen_offsets.part(user, Offset{user} + 2);
  return seen_items.part(ends[0], ends[1]);
}

std::span<const Index> OpenModel::all_seen() const {
  const std::span<const Index> seen = seen_items.all();
  if (!seen_items.mapped()) return seen;
  // Callers take these for places in arrays, which no checksum makes safe.
  if (const auto offsets = seen_offsets.all();
      offsets[0] != 0 || offsets.back() != std::ssize(seen) || !std::ranges::is_sorted(offsets))
    seen_offsets.damaged("it does not fit the seen items");
  parallel_blocks(std::ssize(seen), kEntryBlock, [&](Offset begin, Offset end) {
    const auto [least, most] = std::ranges::minmax(seen.subspan(begin, end - begin));
    if (least < 0 || most >= items.rows()) seen_items.damaged("it has an item that the model lacks");
  });
  return seen;
}

bool OpenModel::is_blank(Index user) const {
  // A model that was put together by hand may know nothing of its data.
  return facts->data.entries > 0 && seen_offsets[user] == seen_offsets[Offset{user} + 1] &&
         std::ranges::count(users.row(user), 0) == users.width;
}

double OpenModel::score(Index user, Index item) const {
  return score_of(facts->mean + users.bias_of(user) + items.bias_of(item), users.row(user), items.row(item));
}

OpenModel open_model(std::shared_ptr<const Model> model) {
  const Model& whole = *model;
  return {std::move(model),
          in_memory(whole.users, whole.options.factors),
          in_memory(whole.items, whole.options.factors),
          StoredArray<Offset>(whole.seen_offsets),
          StoredArray<Index>(whole.seen_items),
          StoredArray<float>(whole.items.solved())};
}

OpenModel open_model(const Model& model) { return open_model({std::shared_ptr<const Model>(), &model}); }

OpenModel open_model(Communicator& ranks, const std::filesystem::path& folder) {
  std::optional<OpenModel> model;
  read_steadily(ranks, folder, Checked::kWhenUsed,
                [&](const std::filesystem::path& place) { model.emplace(map_folder(ranks, place)); });
  return std::move(model).value();
}

}  // namespace halfstep
