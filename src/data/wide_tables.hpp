#pragma once

// Tables with a row for each user and a column for each item.

#include <span>
#include <string>

#include "data/columns.hpp"

namespace halfstep {

/// Whether a header starts with a row number that pandas or R wrote, and then the users' column.
bool has_index_before_users(std::span<const std::string> names);

/// Never if the options say how to read it. Only the first `own` columns are sampled.
bool seems_wide(std::span<const std::string> names, int own, const Sample& sample,
                const ReadOptions& options);

}  // namespace halfstep
