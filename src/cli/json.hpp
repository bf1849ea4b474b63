#pragma once

#include <nlohmann/json.hpp>

#include "cli/session.hpp"
#include "model/manifest.hpp"

namespace halfstep::cli {

using Json = nlohmann::ordered_json;

inline Json to_json(const Metrics& metrics) { return Json::parse(format_metrics(metrics)); }

/// Ids are bytes and JSON is Unicode, so a byte that is not UTF-8 becomes U+FFFD.
inline void print_json(Session& session, const Json& result) {
  session.print(result.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

}  // namespace halfstep::cli
