#pragma once

// Visitors that copy the fields of a struct into a JSON object, and back.

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "halfstep/model.hpp"

namespace halfstep::json {

using Json = nlohmann::ordered_json;

/// Ids and paths are bytes and JSON is Unicode, so a byte that is not UTF-8 becomes U+FFFD.
inline std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// For text from a file. Copying and writing a value recurse, so its nesting is limited. Throws Damaged.
inline Json parse(std::string_view text) try {
  static constexpr int kDeepest = 32;
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kDeepest)
      throw Damaged(fmt::format("it is damaged: it nests more than {} levels deep", kDeepest));
    return true;
  });
} catch (const Json::exception& error) {
  throw Damaged(fmt::format("it is damaged: {}", error.what()));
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

inline void write_metrics(const Metrics& metrics, Json& object) {
  each_metric(metrics, metrics.rmse.has_value(), Writer{object});
}

inline Metrics read_metrics(const Json& object) {
  Metrics metrics;
  each_metric(metrics, object.contains("rmse"), Reader{object});
  return metrics;
}

template <class Dropped, class Visit>
void each_dropped(Dropped& dropped, const Visit& visit) {
  visit("outside_window", dropped.outside_window);
  visit("weightless", dropped.weightless);
  visit("heavy_users", dropped.heavy_users);
  visit("rows_of_heavy_users", dropped.rows_of_heavy_users);
  visit("light_users", dropped.light_users);
  visit("light_items", dropped.light_items);
  visit("rows_of_light_ids", dropped.rows_of_light_ids);
}

}  // namespace halfstep::json
