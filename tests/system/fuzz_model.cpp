// A model folder with one file replaced. The checksums are mended, so that the input reaches the parsers.

#include <fmt/format.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "halfstep/json.hpp"
#include "halfstep/nmf.hpp"
#include "halfstep/recommender.hpp"
#include "halfstep/sequence.hpp"
#include "halfstep/tables.hpp"
#include "io/file.hpp"
#include "model/manifest.hpp"
#include "tests/system/fuzz_readers.hpp"

namespace halfstep::fuzz {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

/// Each file of each model, with what was saved in it.
using SavedFiles = std::map<fs::path, std::string>;

void write(const fs::path& path, std::string_view text) {
  require((std::ofstream(path, std::ios::binary) << text << std::flush).good());
}

Checksum checksum_of_text(std::string_view text) {
  Checksum checksum;
  checksum.add(std::as_bytes(std::span(text)));
  return checksum;
}

/// With the right checksum of its own. Text that is no object stays as it is.
std::string sealed(std::string_view text) {
  Json manifest = Json::parse(text, nullptr, false);
  if (!manifest.is_object()) return std::string(text);
  manifest.erase("crc32");
  const std::uint32_t crc32 = checksum_of_text(manifest.dump()).crc32;
  manifest["crc32"] = crc32;
  return manifest.dump();
}

std::string listing(std::string_view saved_manifest, const std::string& name, std::string_view text) {
  Json manifest = Json::parse(saved_manifest);
  const Checksum checksum = checksum_of_text(text);
  manifest["files"][name]["bytes"] = checksum.bytes;
  manifest["files"][name]["crc32"] = checksum.crc32;
  return manifest.dump();
}

/// Of users and of items alike.
std::shared_ptr<const Catalogue> catalogue() {
  static const auto kCatalogue = std::make_shared<const Catalogue>(
      read_catalogue(as_file("id,kind,size\na,x|y,1.5\nb,x,2.5\nann,y,1\nbob,y,3.5\nnew,x,\n"), "item"));
  return kCatalogue;
}

SavedFiles save_models() {
  const Interactions data{Ids("7\nann\nbob\n"),
                          Ids("a\nb\n42\n"),
                          {{0, 0, 1}, {0, 1, 2}, {0, 2, 5}, {1, 0, 3}, {1, 2, 4}, {2, 1, 1}},
                          ValueKind::kRating,
                          {1, 2, 3, 4, 5, 6}};
  Interactions held_out = data;
  held_out.entries = {{1, 1, 2}, {2, 0, 4}};
  held_out.times = {};
  Context cpu({.device = Device::kCpu, .threads = 1});
  const Model als =
      train(cpu, data, {.factors = 2, .iterations = 2}, {}, {.validation = held_out, .patience = 1});
  Interactions described = data;
  described.catalogues.users = described.catalogues.items = catalogue();
  const std::map<std::string, Model> models{
      {"als", als},
      {"features", train(cpu, described, {.factors = 2, .iterations = 2})},
      {"nmf", nmf<float>(cpu, data, {.factors = 2, .iterations = 2}).model},
      {"sequence", train_sequence(cpu, als, data, {.window = 2, .hidden = 2, .epochs = 2, .batch = 4})}};

  // The last run has left an input in them.
  const fs::path root = "fuzzed-models";
  fs::remove_all(root);
  fs::create_directory(root);
  SavedFiles files;
  for (const auto& [kind, model] : models) {
    save_model(model, root / kind);
    for (const fs::directory_entry& entry : fs::directory_iterator(root / kind))
      files[entry.path()] = File::open(entry.path()).read_text();
  }
  return files;
}

const SavedFiles& saved_files() {
  static const SavedFiles kFiles = save_models();
  return kFiles;
}

/// Touches all that a query would index, for the sanitizers to see.
void use(const Model& model) {
  for (Index user = 0; user < model.users.ids.size(); ++user) {
    require(model.users.ids.find(model.users.ids[user]) == user);
    for (const Index item : model.seen_by(user)) require(item >= 0 && item < model.items.ids.size());
    for (Index item = 0; item < model.items.ids.size(); ++item) static_cast<void>(model.score(user, item));
  }
  if (!model.history.empty()) static_cast<void>(model.kept());
  require(Json::accept(format_model(model)));
}

/// A mapped model is not checked beforehand, so each question must find for itself what would harm it.
void ask(const fs::path& folder) {
  const Recommender model(folder, {.device = Device::kCpu, .threads = 1});
  const Interactions newcomers{.catalogues = {.users = catalogue()}};
  const std::vector<std::function<Answer()>> questions{
      [&] { return model.recommend({}, {.history = &newcomers}); }, [&] { return model.recommend({}); },
      [&] { return model.recommend({.ids = {{"0", "stranger"}}, .unknown = IfUnknown::kPopular}); },
      [&] { return model.similar_users({}); }, [&] { return model.audience({}); }};
  for (const auto& question : questions) {
    try {
      const Answer answer = question();
      const Lists lists = answer.lists();
      for (Offset list = 0; list < lists.size(); ++list) {
        for (const ScoredItem& listed : lists[list]) static_cast<void>(answer.id_of(listed));
      }
    } catch (const InputError&) {
      continue;
    }
  }
}

/// Puts a model's file and its manifest back when it goes.
struct Restorer {
  fs::path file;
  fs::path manifest;

  ~Restorer() {
    for (const fs::path& path : {file, manifest}) write(path, saved_files().at(path));
  }
};

}  // namespace

void prepare_models(const fs::path& corpus) {
  for (int number = 0; const auto& [path, text] : saved_files()) {
    const auto choice = static_cast<char>(number++);
    // Were the mending at odds with the format, every input would stop at a checksum.
    read_model({static_cast<std::uint8_t>(choice), text});
    if (fs::is_directory(corpus)) write(corpus / fmt::format("seed-{}", number), choice + text);
  }
}

void read_model(const Input& input) {
  const SavedFiles& files = saved_files();
  const fs::path& file = std::next(files.begin(), input.choice % std::ssize(files))->first;
  const Restorer restorer{file, file.parent_path() / kManifestName};
  if (file == restorer.manifest) {
    write(file, sealed(input.text));
  } else {
    write(file, input.text);
    write(restorer.manifest, sealed(listing(files.at(restorer.manifest), file.filename(), input.text)));
  }
  ask(file.parent_path());
  use(load_model(file.parent_path()));
}

}  // namespace halfstep::fuzz
