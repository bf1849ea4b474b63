#pragma once

#include <nlohmann/json.hpp>

#include "cli/session.hpp"

namespace halfstep::cli {

using Json = nlohmann::ordered_json;

/// With --json, and otherwise nothing. A byte of an id that is not UTF-8 becomes U+FFFD.
inline void print_json(Session& session, const Json& result) {
  if (session.json) session.print(result.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

}  // namespace halfstep::cli
