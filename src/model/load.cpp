#include "base/fail.hpp"
#include "comm/runs.hpp"
#include "data/id_runs.hpp"
#include "io/output.hpp"
#include "model/folder_reader.hpp"
#include "model/measures.hpp"
#include "model/model_part.hpp"
#include "model/model_share.hpp"

namespace halfstep {
namespace {

Ids read_user_ids(Communicator& ranks, const FolderReader& reader) {
  const std::string name = "user_ids.txt";
  std::string lines = reader.run_of_lines(name);
  Ids ids;
  reader.blaming(name, [&] { ids = Ids(std::move(lines)); });
  // Each run is in order. They are so together if cutting at the runs' starts leaves every id where it is.
  const std::vector<Index> cuts = cuts_like(ranks, ids, ids);
  const auto all = sum_values<Offset>(ranks, ids.size());
  reader.blaming(name, [&] {
    if (cuts[ranks.rank() + 1] - cuts[ranks.rank()] != ids.size()) refuse("its ids are out of order");
    if (!std::in_range<Index>(all)) refuse("it has too many ids");
  });
  return ids;
}

/// Of this rank's users, and from 0.
Array<Offset> read_seen_offsets(Communicator& ranks, const FolderReader& reader, const Model& model,
                                Offset users) {
  // Each rank reads where its users end. Rank 0 also reads the first start, and the others have theirs from
  // the ranks before them.
  const bool first = ranks.rank() == 0;
  Array<Offset> offsets = reader.run_of_array<Offset>("seen_offsets.npy", {users + 1},
                                                      Offset{model.users.ids.size()} + (first ? 1 : 0));
  const std::vector<Offset> ends = gather_values<Offset>(ranks, offsets.empty() ? 0 : offsets.back());
  if (!first) offsets.insert(offsets.begin(), std::ranges::max(std::span(ends).first(ranks.rank())));
  reader.blaming("", [&] {
    if ((first && offsets[0] != 0) || !std::ranges::is_sorted(offsets) ||
        std::ranges::max(ends) != model.data.entries)
      refuse("the model's seen items do not fit its users");
  });
  const Offset start = offsets[0];
  for (Offset& offset : offsets) offset -= start;
  return offsets;
}

void read_users(Communicator& ranks, const FolderReader& reader, SeenItems seen, Model& model) {
  model.users.ids = read_user_ids(ranks, reader);
  const Offset own = model.users.ids.size();
  const Offset users = sum_values(ranks, own);
  const Offset factors = model.options.factors;
  model.users.factors = reader.run_of_array<float>("user_factors.npy", {users, factors}, own * factors);
  if (model.options.bias) model.users.bias = reader.run_of_array<float>("user_bias.npy", {users}, own);

  model.seen_offsets = read_seen_offsets(ranks, reader, model, users);
  const Offset entries = model.seen_offsets.back();
  if (seen == SeenItems::kVerify)
    return reader.verify_run<Index>("seen_items.npy", {model.data.entries}, entries);
  model.seen_items = reader.run_of_array<Index>("seen_items.npy", {model.data.entries}, entries);
}

void read_items(const FolderReader& reader, Model& model) {
  reader.read_catalogue(model);
  const Offset items = model.items.ids.size();
  model.items.factors = reader.whole_array<float>("item_factors.npy", {items, model.options.factors});
  if (model.options.bias) model.items.bias = reader.whole_array<float>("item_bias.npy", {items});
  if (model.options.popularity_power != 0)
    model.items.unscaled = reader.whole_array<float>("item_unscaled.npy", {items, model.options.factors});
}

Array<float> read_basis(const FolderReader& reader, const std::string& name, Offset factors) {
  return reader.contents().files.contains(name) ? reader.whole_array<float>(name, {factors, factors})
                                                : Array<float>();
}

void read_share(Communicator& ranks, const FolderReader& reader, SeenItems seen, Model& model) try {
  // It has no checksum. If it is already the next model's, the files after it will show that.
  model.provenance.job = reader.companion(kJobName);
  read_users(ranks, reader, seen, model);
  read_items(reader, model);
  model.users.basis = read_basis(reader, "user_basis.npy", model.options.factors);
  model.items.basis = read_basis(reader, "item_basis.npy", model.options.factors);
  const std::string history = reader.whole_text("history.jsonl");
  reader.blaming("history.jsonl", [&] { model.history = parse_history(history); });
  reader.blaming("", [&] {
    check_factors(model);
    if (seen == SeenItems::kLoad) check_seen_items(model, model.seen_offsets.back());
  });
  reader.verify_rest();
} catch (const Damaged&) {
  if (ranks.size() > 1) reader.find_the_fault();
  throw;
}

}  // namespace

Model load_share(Communicator& ranks, const std::filesystem::path& folder, SeenItems seen) {
  Model model;
  read_steadily(ranks, folder, Checked::kAtOnce, [&](const std::filesystem::path& place) {
    model = {};
    const FolderReader reader(ranks, place, model);
    read_share(ranks, reader, seen, model);
  });
  return model;
}

void verify_model(const std::filesystem::path& folder) {
  Model model;
  FolderReader(*single_rank(), readable_place(folder), model).verify_rest();
}

Model load_model(const std::filesystem::path& folder) {
  return with_own_errors([&] { return load_share(*single_rank(), folder, SeenItems::kLoad); });
}

}  // namespace halfstep
