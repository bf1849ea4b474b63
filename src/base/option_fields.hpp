#pragma once

// For the lines of a table whose flag is not simply the value of its member.

#include "halfstep/model.hpp"
#include "halfstep/option_tables.hpp"

namespace halfstep {

/// A switch that turns `on` off. In a table that model.json stores, its name must start with "no-".
OptionField inverse_of(const OptionField& on);
/// --overwrite.
OptionField switch_for(IfExists& if_exists);
/// Bytes, written as 500M or 8G. The largest number stands for no limit.
OptionField size_limit(std::size_t& bytes);

}  // namespace halfstep
