#include "model/stored_features.hpp"

#include <sstream>

#include "model/folder_reader.hpp"

namespace halfstep {
namespace {

/// Calls visit(the end of its file's name, array, shape).
template <class AnyFeatures, class Visit>
void each_array(AnyFeatures& features, Offset factors, bool biased, const Visit& visit) {
  const Offset size = features.size();
  visit("_feature_centres.npy", features.centres, NpyShape{size - 1});
  visit("_feature_scales.npy", features.scales, NpyShape{size - 1});
  visit("_feature_weights.npy", features.weights, NpyShape{size, factors});
  if (biased) visit("_feature_bias_weights.npy", features.bias_weights, NpyShape{size});
}

}  // namespace

json::Json describe_features(const Features& features) {
  json::Json description{{"columns", json::Json::array()},
                         {"fingerprint", fmt::format("{:016x}", features.fingerprint)},
                         {"id_column", features.id_column}};
  for (const auto& [name, kind, size] : features.columns)
    description["columns"].push_back({{"name", name}, {"kind", name_of(kind)}, {"features", size}});
  return json::Json::parse(json::text_of(description));  // a name need not be UTF-8
}

Features features_described_by(const json::Json& description) {
  Features features;
  for (const json::Json& column : description.at("columns")) {
    Features::Column& own = features.columns.emplace_back();
    const json::Reader read{column};
    read("name", own.name);
    read("kind", own.kind);
    read("features", own.size);
  }
  features.fingerprint = std::strtoull(description.at("fingerprint").get<std::string>().c_str(), nullptr, 16);
  features.id_column = description.value("id_column", "");
  return features;
}

std::vector<SpreadFile> files_of(const Features& features, const std::string& side, int rank) {
  std::vector<SpreadFile> files{{side + "_feature_values.txt", "", {}}};
  for (const std::string& value : features.values) (files[0].head += value) += '\n';
  each_array(features, std::ssize(features.weights) / features.size(), !features.bias_weights.empty(),
             [&](const char* name, std::span<const float> array, const NpyShape& shape) {
               files.push_back(array_file(side + name, array.first(rank == 0 ? array.size() : 0), shape));
             });
  return files;
}

void read_features(const FolderReader& reader, const std::string& side, const TrainOptions& options,
                   Features& features) {
  std::istringstream lines(reader.whole_text(side + "_feature_values.txt"));
  for (std::string value; std::getline(lines, value);) features.values.push_back(value);
  each_array(features, options.factors, options.bias,
             [&](const char* name, Array<float>& array, const NpyShape& shape) {
               array = reader.whole_array<float>(side + name, shape);
             });
  reader.blaming("", [&] { check_features(features, options); });
}

void check_features(const Features& features, const TrainOptions& options) {
  Offset size = 1;
  bool fits = options.bias || features.bias_weights.empty();
  for (const Features::Column& column : features.columns) {
    size += column.size;
    fits = fits && column.size > 0;
  }
  each_array(features, options.factors, options.bias,
             [&](const char* /*name*/, const Array<float>& array, const NpyShape& shape) {
               fits = fits && std::ssize(array) == shape[0] * (shape.size() > 1 ? shape[1] : 1) &&
                      std::ranges::all_of(array, [](float number) { return std::isfinite(number); });
             });
  if (!fits || size != features.size())
    refuse("the model's features do not fit their columns and its factors");
}

}  // namespace halfstep
