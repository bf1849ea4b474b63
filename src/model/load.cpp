#include <numeric>

#include "base/fail.hpp"
#include "io/npy.hpp"
#include "model/manifest.hpp"
#include "model/measures.hpp"
#include "model/model_part.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

/// Runs `step`, and puts the path before its complaint.
template <class Step>
auto blaming(const fs::path& path, const Step& step) {
  try {
    return step();
  } catch (const InputError& error) {
    refuse("cannot use {}: {}", path.string(), error.what());
  }
}

/// Reads a folder's files, each checked against the manifest.
class FolderReader {
 public:
  FolderReader(fs::path folder, Model& model) : folder_(std::move(folder)) {
    if (!fs::is_directory(folder_)) refuse("there is no model folder at {}", folder_.string());
    const std::string text = File::open(folder_ / kManifestName).read_text();
    checksums_ = blaming(folder_ / kManifestName, [&] { return parse_manifest(text, model); });
  }

  template <class Parse>
  [[nodiscard]] auto parse_text(const std::string& name, const Parse& parse) const {
    File file = open(name);
    std::string text = file.read_text();
    verify(file);
    return blaming(file.path(), [&] { return parse(std::move(text)); });
  }

  template <class T>
  [[nodiscard]] Array<T> read_array(const std::string& name, const NpyShape& shape) const {
    File file = open(name);
    const std::string expected = npy_header(kNpyType<T>, shape);
    std::string header(expected.size(), '\0');
    file.read(std::as_writable_bytes(std::span(header)));
    if (header != expected) refuse("{} is damaged: its header does not fit the model", file.path().string());
    Array<T> elements((file.size() - header.size()) / sizeof(T));
    file.read(std::as_writable_bytes(std::span(elements)));
    verify(file);
    return elements;
  }

  void verify_only(const std::string& name) const {
    File file = open(name);
    Array<std::byte> piece(std::size_t{16} << 20U);
    while (const std::uint64_t left = file.size() - file.checksum().bytes)
      file.read(std::span(piece).first(std::min(left, piece.size())));
    verify(file);
  }

 private:
  [[nodiscard]] File open(const std::string& name) const {
    if (!checksums_.contains(name)) refuse("{} does not list {}", (folder_ / kManifestName).string(), name);
    File file = File::open(folder_ / name);
    if (const std::uint64_t bytes = checksums_.at(name).bytes; file.size() != bytes) {
      refuse("{} is damaged: it has {} bytes and should have {}", file.path().string(), file.size(), bytes);
    }
    return file;
  }

  void verify(const File& file) const {
    if (file.checksum() != checksums_.at(file.path().filename())) {
      refuse("{} is damaged: its checksum does not match", file.path().string());
    }
  }

  fs::path folder_;
  Checksums checksums_;
};

}  // namespace

Model load_model(const fs::path& folder) { return load_model_with(folder, SeenItems::kLoad); }

Model load_model_with(const fs::path& folder, SeenItems seen) {
  Model model;
  const FolderReader reader(folder, model);
  const auto read_side = [&](const std::string& name, Side& side) {
    side.ids = reader.parse_text(name + "_ids.txt", [](std::string lines) { return Ids(std::move(lines)); });
    side.factors = reader.read_array<float>(name + "_factors.npy", {side.ids.size(), model.options.factors});
    if (model.options.bias) side.bias = reader.read_array<float>(name + "_bias.npy", {side.ids.size()});
  };
  read_side("user", model.users);
  read_side("item", model.items);
  model.seen_offsets = reader.read_array<Offset>("seen_offsets.npy", {Offset{model.users.ids.size()} + 1});
  if (seen == SeenItems::kVerify) reader.verify_only("seen_items.npy");
  if (seen == SeenItems::kLoad)
    model.seen_items = reader.read_array<Index>("seen_items.npy", {model.data.entries});
  if (model.network) {
    each_weight(model, [&](const char* name, Array<float>& weights, const NpyShape& shape) {
      weights = reader.read_array<float>(name, shape);
    });
  }
  model.history = reader.parse_text("history.jsonl", parse_history);
  blaming(folder, [&] { seen == SeenItems::kLoad ? check_model(model) : check_factors(model); });
  return model;
}

}  // namespace halfstep
