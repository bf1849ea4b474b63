#include "base/parallel.hpp"
#include "base/profiled.hpp"
#include "comm/collectives.hpp"
#include "comm/runs.hpp"
#include "model/data_files.hpp"
#include "model/folder_writer.hpp"
#include "model/measures.hpp"
#include "model/model_part.hpp"
#include "model/provenance.hpp"
#include "model/results.hpp"
#include "model/stored_features.hpp"

namespace halfstep {
namespace {

void add_results(const ResultFiles& results, std::vector<SpreadFile>& files) {
  for (const auto& [name, file] : results) files.push_back({name, file.text, file.numbers});
}

/// Where each id whose row is a multiple of kIndexedIds starts in the file of all ranks' runs.
Array<Offset> index_of(Communicator& ranks, const Ids& run) {
  const Offset first_row = cuts_of_runs(ranks, run.size())[ranks.rank()];
  const Offset first_byte = cuts_of_runs(ranks, std::ssize(run.lines()))[ranks.rank()];
  Array<Offset> starts;
  for (Offset row = ceil_div(first_row, kIndexedIds) * kIndexedIds - first_row; row < run.size();
       row += kIndexedIds)
    starts.push_back(first_byte + (run[static_cast<Index>(row)].data() - run.lines().data()));
  return starts;
}

void write_model(Communicator& ranks, const Model& part, ResultFiles results, const SaveOptions& options,
                 FolderWriter& writer) {
  const auto on_first = [&](const auto& whole) {
    return std::span(whole).first(ranks.rank() == 0 ? whole.size() : 0);
  };
  const Index users = sum_values(ranks, part.users.ids.size());
  if (options.head_start != nullptr) options.head_start->hand_over(writer, options.on_progress);
  std::optional<DataFiles> data;
  std::vector<SpreadFile> files;
  // A writer has no files yet, unless it was handed these.
  if (writer.checksums().empty()) files = data.emplace(ranks, part).files();
  if (const SavedFolder* earlier = options.same_data) {
    std::erase_if(files, [&](const SpreadFile& file) {
      return writer.link(earlier->path, file.name, earlier->files.at(file.name));
    });
  }

  const auto add_side = [&](const std::string& name, const Side& side, Index rows,
                            std::span<const Offset> index) {
    files.push_back(array_file(name + "_id_index.npy", index, {ceil_div<Offset>(rows, kIndexedIds)}));
    files.push_back(array_file<float>(name + "_factors.npy", side.factors, {rows, part.options.factors}));
    if (part.options.bias) files.push_back(array_file<float>(name + "_bias.npy", side.bias, {rows}));
    if (!side.basis.empty())
      files.push_back(array_file(name + "_basis.npy", on_first(side.basis),
                                 {part.options.factors, part.options.factors}));
    if (side.features)
      std::ranges::move(files_of(*side.features, name, ranks.rank()), std::back_inserter(files));
  };
  const Array<Offset> user_index = index_of(ranks, part.users.ids);
  const Array<Offset> item_index = index_of(*single_rank(), part.items.ids);
  add_side("user", part.users, users, user_index);
  add_side("item", part.items, part.items.ids.size(), on_first(item_index));
  const Offset items = part.items.ids.size();
  if (part.keeps_counts())
    files.push_back(array_file("item_counts.npy", on_first(part.items.counts), {items}));
  if (part.options.popularity_power != 0)
    files.push_back(
        array_file<float>("item_unscaled.npy", part.items.unscaled, {items, part.options.factors}));
  if (part.network) {
    each_weight(part, [&](const char* name, const Array<float>& weights, const NpyShape& shape) {
      files.push_back(array_file(name, on_first(weights), shape));
    });
  }
  results.emplace("history.jsonl", ResultFile{format_history(part.history), {}});
  add_results(results, files);
  writer.write(files, options.on_progress);
  const Provenance provenance = provenance_to_save(part);
  writer.write(
      std::array{SpreadFile{kManifestName, format_manifest(part, users, provenance, writer.checksums()), {}},
                 SpreadFile{kJobName, provenance.job, {}}});
}

}  // namespace

SavedFolder save_parts(Communicator& ranks, const Model& part, const std::filesystem::path& folder,
                       const SaveOptions& options) {
  const Profiled profiled("save");
  FolderWriter writer(ranks, folder, options.if_exists, Holds::kModel);
  write_model(ranks, part, {}, options, writer);
  writer.commit(options.keep_previous ? previous_of(folder) : "");
  return {folder, writer.checksums()};
}

void save_results(const ResultFiles& files, const Model* model, const std::filesystem::path& folder,
                  IfExists if_exists) {
  const Claim claim(folder);
  check_results_destination(folder, if_exists);
  const std::shared_ptr<Communicator> alone = single_rank();
  FolderWriter writer(*alone, folder, if_exists, Holds::kResults);
  if (model != nullptr) {
    check_model(*model);
    write_model(*alone, *model, files, {}, writer);
  } else {
    std::vector<SpreadFile> results;
    add_results(files, results);
    writer.write(results);
  }
  writer.commit();
}

void save_model(const Model& model, const std::filesystem::path& folder, IfExists if_exists) {
  check_model(model);
  const Claim claim(folder);
  check_model_destination(folder, if_exists);
  save_parts(*single_rank(), model, folder, {.if_exists = if_exists});
}

}  // namespace halfstep
