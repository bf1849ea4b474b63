#pragma once

// A table of options as a JSON object.

#include "halfstep/option_tables.hpp"
#include "model/json_fields.hpp"

namespace halfstep::json {

Json json_of(const OptionValue& value);

/// It holds the members, so --no-bias is "bias": false.
Json write_options(const OptionTable& table);
/// An option that the object lacks is newer than the object, and keeps its default. Throws InputError.
void read_options(const Json& object, const OptionTable& table);

}  // namespace halfstep::json
