#include "model/manifest.hpp"

#include "halfstep/json.hpp"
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

/// Of the compact text of everything else in the manifest.
std::uint32_t own_checksum(Json manifest) {
  manifest.erase("crc32");
  const std::string text = manifest.dump();
  Checksum checksum;
  checksum.add(std::as_bytes(std::span(text)));
  return checksum.crc32;
}

}  // namespace

std::string format_manifest(const Model& model, Index users, const Checksums& files) {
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
  for (const auto& [name, checksum] : files)
    manifest["files"][name] = {{"bytes", checksum.bytes}, {"crc32", checksum.crc32}};
  const std::uint32_t crc32 = own_checksum(manifest);
  manifest["crc32"] = crc32;
  return manifest.dump(2) + '\n';
}

Checksums parse_manifest(std::string_view text, Model& model) try {
  const Json manifest = Json::parse(text);
  if (const int version = manifest.at("format_version"); version != kFormatVersion) {
    refuse("its format version is {}, and this halfstep reads up to {}", version, kFormatVersion);
  }
  if (manifest.at("crc32") != own_checksum(manifest))
    refuse("it has been altered: its checksum does not match");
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
  model.data.fingerprint =
      std::strtoull(manifest.at("data").at("fingerprint").get<std::string>().c_str(), nullptr, 16);
  Checksums files;
  for (const auto& file : manifest.at("files").items())
    files[file.key()] = {file.value().at("bytes"), file.value().at("crc32")};
  return files;
} catch (const Json::exception& error) {
  refuse("it is damaged: {}", error.what());
}

bool is_manifest(std::string_view text) {
  const Json manifest = Json::parse(text, nullptr, false);
  return manifest.contains("format_version") && manifest.contains("kind") && manifest.contains("factors");
}

std::string format_model(const Model& model) {
  Json description = Json::parse(format_manifest(model, model.users.ids.size(), {}));
  description.erase("crc32");
  description["loss"] = model.history.empty() ? Json() : Json(model.history.back().loss);
  return description.dump();
}

}  // namespace halfstep
