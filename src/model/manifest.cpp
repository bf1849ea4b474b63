#include "model/manifest.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "core/fail.hpp"
#include "model/option_lists.hpp"

namespace halfstep {
namespace {

using Json = nlohmann::ordered_json;

/// Calls visit(key, member) for every field, so that writing and reading share one list.
template <class Data, class Visit>
void each_count(Data& data, const Visit& visit) {
  visit("entries", data.entries);
  visit("duplicates", data.duplicates);
  visit("zeros", data.zeros);
  visit("mean_value", data.mean_value);
}

template <class Step, class Visit>
void each_measure(Step& iteration, const Visit& visit) {
  visit("iteration", iteration.iteration);
  visit("seconds", iteration.seconds);
  visit("loss", iteration.loss);
  visit("capped_rows", iteration.capped_rows);
  visit("rescued_rows", iteration.rescued_rows);
}

/// The errors are left out unless `rated`.
template <class AnyMetrics, class Visit>
void each_metric(AnyMetrics& metrics, bool rated, const Visit& visit) {
  visit("recall", metrics.recall);
  visit("ndcg", metrics.ndcg);
  visit("precision", metrics.precision);
  visit("map", metrics.map);
  visit("hit_rate", metrics.hit_rate);
  visit("coverage", metrics.coverage);
  if (!rated) return;
  visit("rmse", metrics.rmse);
  visit("mae", metrics.mae);
}

struct Writer {
  Json& object;

  template <class T>
  void operator()(const char* key, const T& value) const {
    if constexpr (std::is_enum_v<T>) {
      object[key] = name_of(value);
    } else {
      object[key] = value;
    }
  }
  template <class T>
  void operator()(const char* key, const std::optional<T>& value) const {
    object[key] = nullptr;
    if (value) (*this)(key, *value);
  }
};

struct Reader {
  const Json& object;

  template <class T>
  void operator()(const char* key, T& value) const {
    if constexpr (std::is_enum_v<T>) {
      const std::optional<T> known = named<T>(object.at(key).get<std::string>());
      if (!known) refuse("its {} is unknown", key);
      value = *known;
    } else {
      object.at(key).get_to(value);
    }
  }
  template <class T>
  void operator()(const char* key, std::optional<T>& value) const {
    if (!object.at(key).is_null()) (*this)(key, value.emplace());
  }
};

void write_metrics(const Metrics& metrics, Json& object) {
  each_metric(metrics, metrics.rmse.has_value(), Writer{object});
}

Metrics read_metrics(const Json& object) {
  Metrics metrics;
  each_metric(metrics, object.contains("rmse"), Reader{object});
  return metrics;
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

std::string format_metrics(const Metrics& metrics) {
  Json object;
  write_metrics(metrics, object);
  return object.dump();
}

std::string format_evaluation(const Evaluation& result, int k) {
  Json object;
  write_metrics(result.model, object);
  object.update({{"k", k},
                 {"users", result.users},
                 {"unknown_user_rows", result.unknown_user_rows},
                 {"unknown_item_rows", result.unknown_item_rows}});
  write_metrics(result.baseline, object["baseline"]);
  return object.dump();
}

std::string format_history(const std::vector<Iteration>& history) {
  std::string text;
  for (const Iteration& iteration : history) {
    Json line;
    each_measure(iteration, Writer{line});
    if (iteration.held_out_loss) line["held_out_loss"] = *iteration.held_out_loss;
    if (iteration.validation) write_metrics(*iteration.validation, line);
    text += line.dump() + '\n';
  }
  return text;
}

std::vector<Iteration> parse_history(const std::string& text) try {
  std::vector<Iteration> history;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    Json object{{"capped_rows", 0}, {"rescued_rows", 0}};  // NMF has neither
    object.update(Json::parse(line));
    each_measure(history.emplace_back(), Reader{object});
    if (object.contains("held_out_loss")) history.back().held_out_loss = object.at("held_out_loss");
    if (object.contains("ndcg")) history.back().validation = read_metrics(object);
  }
  return history;
} catch (const Json::exception& error) {
  refuse("it is damaged: {}", error.what());
}

}  // namespace halfstep
