#include "model/manifest.hpp"

#include "model/json_fields.hpp"
#include "model/option_lists.hpp"

namespace halfstep {
namespace {

using json::Json, json::Reader, json::Writer, json::read_metrics, json::write_metrics;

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

std::string format_manifest(const Model& model, const Checksums& files) {
  Json manifest{{"format_version", kFormatVersion},
                {"kind", name_of(model.kind())},
                {"feedback", name_of(model.options.feedback.value())},
                {"factors", model.options.factors},
                {"mean", model.mean},
                {"users", model.users.ids.size()},
                {"items", model.items.ids.size()}};
  each_option(model.options, Writer{manifest["options"]});
  if (model.nmf) each_nmf_option(*model.nmf, Writer{manifest["nmf"]});
  if (model.network) each_sequence_option(model.network->options, Writer{manifest["sequence"]});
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
  if (kind == ModelKind::kNmf) each_nmf_option(model.nmf.emplace(), Reader{manifest.at("nmf")});
  if (kind == ModelKind::kSequence) {
    each_sequence_option(model.network.emplace().options, Reader{manifest.at("sequence")});
    validate(model.network->options);
  }
  model.kept_iteration = manifest.value("kept_iteration", 0);
  if (manifest.contains("baseline")) model.baseline = read_metrics(manifest.at("baseline"));
  model.mean = manifest.at("mean");
  each_option(model.options, Reader{manifest.at("options")});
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

std::string format_options(const TrainOptions& options) {
  Json object;
  each_option(options, Writer{object});
  return object.dump();
}

}  // namespace halfstep
