#pragma once

#include <nlohmann/json.hpp>

#include "cli/session.hpp"
#include "model/manifest.hpp"
#include "model/measures.hpp"

namespace halfstep::cli {

using Json = nlohmann::ordered_json;

inline Json to_json(const Metrics& metrics) { return Json::parse(format_metrics(metrics)); }

/// Ids are bytes and JSON is Unicode, so a byte that is not UTF-8 becomes U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline void print_json(Session& session, const Json& result) { session.print(json_text(result, 2) + '\n'); }

}  // namespace halfstep::cli
