#pragma once

#include "halfstep/model.hpp"
#include "halfstep/option_tables.hpp"

namespace halfstep {

/// In UTC, to the millisecond, as ISO 8601 writes it.
std::string time_now();

/// A job file with one table: the options that are set, without those that say where the output goes.
std::string job_file_text(std::string_view command, const OptionTable& options);
/// With the time, the version and the job file filled in from what the model knows, where they are missing.
Provenance provenance_to_save(const Model& model);

}  // namespace halfstep
