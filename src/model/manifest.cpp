#include "model/manifest.hpp"

#include "base/portable.hpp"
#include "halfstep/json.hpp"
#include "model/stored_features.hpp"
#include "model/stored_options.hpp"

namespace halfstep {
namespace {

using json::Json, json::Reader, json::Writer, json::read_metrics, json::read_options, json::write_metrics;

template <class Options>
Json stored(Options options) {
  return json::write_options(table_of(options));
}

/// Calls visit(key, member) for every field, so that writing and reading share one list.
template <class Data, class Visit>
void each_count(Data& data, const Visit& visit) {
  visit("entries", data.entries);
  visit("duplicates", data.duplicates);
  visit("zeros", data.zeros);
  visit("mean_value", data.mean_value);
}

template <class AnyDegrees, class Visit>
void each_degree(AnyDegrees& degrees, const Visit& visit) {
  visit("mean_of_users", degrees.mean_of_users);
  visit("mean_of_items", degrees.mean_of_items);
  visit("scale", degrees.scale);
}

/// Of the compact text of everything else in the manifest.
std::uint32_t own_checksum(Json manifest) {
  manifest.erase("crc32");
  const std::string text = manifest.dump();
  Checksum checksum;
  checksum.add(std::as_bytes(std::span(text)));
  return checksum.crc32;
}

Json json_of(const Provenance& provenance) {
  if (provenance.version.empty()) return nullptr;
  Json object{{"time", provenance.time},     {"version", provenance.version}, {"ranks", provenance.ranks},
              {"device", provenance.device}, {"files", Json::array()},        {"models", Json::array()}};
  for (const auto& [role, path, bytes] : provenance.files)
    object["files"].push_back({{"role", role}, {"path", path}, {"bytes", bytes}});
  for (const auto& [role, path, time] : provenance.models)
    object["models"].push_back({{"role", role}, {"path", path}, {"time", time}});
  return Json::parse(json::text_of(object));  // a path need not be UTF-8
}

Provenance provenance_of(const Json& object) {
  if (object.is_null()) return {};
  Provenance provenance{object.at("time"), object.at("version"), object.at("ranks"), object.at("device")};
  for (const Json& file : object.at("files"))
    provenance.files.push_back({file.at("role"), file.at("path"), file.at("bytes")});
  for (const Json& model : object.at("models"))
    provenance.models.push_back({model.at("role"), model.at("path"), model.at("time")});
  return provenance;
}

Json json_of(const FileSums& sums) {
  Json object{{"bytes", sums.whole.bytes}, {"crc32", sums.whole.crc32}};
  if (sums.blocks.size() < 2) return object;
  std::string digits;
  for (const Checksum& block : sums.blocks) digits += fmt::format("{:08x}", block.crc32);
  object["blocks"] = std::move(digits);
  return object;
}

FileSums sums_of(const Json& object, std::uint64_t block_bytes) {
  FileSums sums{{object.at("bytes"), object.at("crc32")}, {}};
  const std::string digits = object.value("blocks", "");
  if (digits.empty()) return {sums.whole, {sums.whole}};
  constexpr std::size_t kDigits = 8;
  if (block_bytes == 0 || digits.size() != ceil_div(sums.whole.bytes, block_bytes) * kDigits)
    throw Damaged("a file's checksums do not fit its size");
  for (std::size_t block = 0; block < digits.size() / kDigits; ++block) {
    const auto crc32 = std::strtoul(digits.substr(block * kDigits, kDigits).c_str(), nullptr, 16);
    sums.blocks.push_back(
        {std::min(block_bytes, sums.whole.bytes - block * block_bytes), static_cast<std::uint32_t>(crc32)});
  }
  return sums;
}

/// Null unless it is JSON.
Json parsed_or_null(std::string_view text) try { return json::parse(text); } catch (const Damaged&) {
  return nullptr;
}

}  // namespace

void FileSums::add(const Checksum& piece) {
  if (whole.bytes % kBlockBytes == 0) blocks.emplace_back();
  blocks.back() += piece;
  whole += piece;
}

void FileSums::add(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    Checksum piece;
    piece.add(bytes.first(std::min<std::size_t>(bytes.size(), kBlockBytes - whole.bytes % kBlockBytes)));
    add(piece);
    bytes = bytes.subspan(piece.bytes);
  }
}

std::string format_manifest(const Model& model, Index users, const Provenance& provenance,
                            const Checksums& files) {
  Json manifest{{"format_version", kFormatVersion},
                {"kind", name_of(model.kind())},
                {"feedback", name_of(model.options.feedback.value())},
                {"factors", model.options.factors},
                {"mean", model.mean},
                {"users", users},
                {"items", model.items.ids.size()}};
  manifest["options"] = stored(model.options);
  if (model.nmf) manifest["nmf"] = stored(*model.nmf);
  if (model.network) manifest["sequence"] = stored(model.network->options);
  if (model.kept_iteration > 0) manifest["kept_iteration"] = model.kept_iteration;
  if (model.baseline) write_metrics(*model.baseline, manifest["baseline"]);
  each_count(model.data, Writer{manifest["data"]});
  manifest["data"]["fingerprint"] = fmt::format("{:016x}", model.data.fingerprint);
  if (const auto& range = model.data.range) manifest["data"]["range"] = {range->least, range->most};
  if (model.preparation != Preparation()) {
    manifest["preparation"] = Json::parse(json::text_of(stored(model.preparation)));
    json::each_dropped(model.dropped, Writer{manifest["dropped"]});
  }
  if (model.options.weighs_by_degree()) each_degree(model.degrees, Writer{manifest["degrees"]});
  if (model.users.features) manifest["user_features"] = describe_features(*model.users.features);
  if (model.items.features) manifest["item_features"] = describe_features(*model.items.features);
  manifest["provenance"] = json_of(provenance);
  manifest["needs"] = Json::array();
  manifest["block_bytes"] = kBlockBytes;
  manifest["indexed_ids"] = kIndexedIds;
  for (const auto& [name, sums] : files) manifest["files"][name] = json_of(sums);
  const std::uint32_t crc32 = own_checksum(manifest);
  manifest["crc32"] = crc32;
  return manifest.dump(2) + '\n';
}

Contents parse_manifest(std::string_view text, Model& model) try {
  const Json manifest = json::parse(text);
  model.format_version = manifest.at("format_version");
  if (model.format_version > kFormatVersion)
    refuse("its format version is {}, and this halfstep reads up to {}", model.format_version,
           kFormatVersion);
  if (manifest.at("crc32") != own_checksum(manifest))
    throw Damaged("it has been altered: its checksum does not match");
  if (const Json needs = manifest.value("needs", Json::array()); !needs.empty())
    refuse("it needs a later halfstep, for {}", shown(json::text_of(needs)));
  model.provenance = provenance_of(manifest.value("provenance", Json()));
  ModelKind kind{};
  Reader{manifest}("kind", kind);
  if (kind == ModelKind::kNmf) read_options(manifest.at("nmf"), table_of(model.nmf.emplace()));
  if (kind == ModelKind::kSequence) {
    read_options(manifest.at("sequence"), table_of(model.network.emplace().options));
    validate(model.network->options);
  }
  model.kept_iteration = manifest.value("kept_iteration", 0);
  if (manifest.contains("baseline")) model.baseline = read_metrics(manifest.at("baseline"));
  model.mean = manifest.at("mean");
  read_options(manifest.at("options"), table_of(model.options));
  validate(model.options);
  each_count(model.data, Reader{manifest.at("data")});
  if (const Json range = manifest.at("data").value("range", Json()); !range.is_null())
    model.data.range = {range.at(0), range.at(1)};
  if (model.options.weighs_by_degree()) each_degree(model.degrees, Reader{manifest.at("degrees")});
  if (manifest.contains("user_features"))
    model.users.features = features_described_by(manifest.at("user_features"));
  if (manifest.contains("item_features"))
    model.items.features = features_described_by(manifest.at("item_features"));
  if (manifest.contains("preparation")) {
    read_options(manifest.at("preparation"), table_of(model.preparation));
    json::each_dropped(model.dropped, Reader{manifest.at("dropped")});
  }
  model.data.fingerprint =
      std::strtoull(manifest.at("data").at("fingerprint").get<std::string>().c_str(), nullptr, 16);
  Contents contents{.users = manifest.at("users"), .indexed_ids = manifest.value("indexed_ids", Offset{0})};
  for (const auto& file : manifest.at("files").items()) {
    if (file.key().find('/') != std::string::npos) throw Damaged("it lists a file outside the folder");
    contents.files[file.key()] = sums_of(file.value(), manifest.value("block_bytes", std::uint64_t{0}));
  }
  return contents;
} catch (const Json::exception& error) {
  throw Damaged(fmt::format("it is damaged: {}", error.what()));
}

bool is_manifest(std::string_view text) {
  const Json manifest = parsed_or_null(text);
  return manifest.contains("format_version") && manifest.contains("kind") && manifest.contains("factors");
}

std::vector<std::string> files_listed_in(std::string_view text) {
  const Json manifest = parsed_or_null(text);
  std::vector<std::string> names;
  if (!manifest.contains("files") || manifest.value("crc32", Json()) != own_checksum(manifest)) return names;
  for (const auto& file : manifest.at("files").items()) names.push_back(file.key());
  return names;
}

std::string format_model(const Model& model) {
  Json description = Json::parse(format_manifest(model, model.users.ids.size(), model.provenance, {}));
  for (const char* key : {"needs", "block_bytes", "indexed_ids", "crc32"}) description.erase(key);
  if (model.format_version > 0) description["format_version"] = model.format_version;
  description["loss"] = model.history.empty() ? Json() : Json(model.history.back().loss);
  return description.dump();
}

}  // namespace halfstep
