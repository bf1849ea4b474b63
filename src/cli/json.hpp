#pragma once

#include <nlohmann/json.hpp>

#include "cli/session.hpp"

namespace halfstep::cli {

using Json = nlohmann::ordered_json;

/// Ids are bytes and JSON is Unicode, so a byte that is not UTF-8 becomes U+FFFD.
inline void print_json(Session& session, const Json& result) {
  session.print(result.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

}  // namespace halfstep::cli
