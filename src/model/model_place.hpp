#pragma once

// What a new model may replace.

#include <filesystem>

#include "halfstep/model.hpp"

namespace halfstep {

/// A model replaces only a model, whole or damaged. Results also replace earlier results.
enum class Holds : std::uint8_t { kModel, kResults };

/// Whether there is something to replace. Throws InputError if it may not be. The caller has its Claim.
bool check_place(const std::filesystem::path& folder, IfExists if_exists, Holds holds);
/// Whether it has some of a model's files, but no manifest.
bool is_half_removed(const std::filesystem::path& folder);

/// Where --keep-previous puts the old model.
std::filesystem::path previous_of(const std::filesystem::path& folder);
/// Makes `copy` the same model as `folder`, of hard links where it can. The model stays in place meanwhile.
/// A damaged one is not copied, since the copy that is there may be the last good model.
void copy_model(const std::filesystem::path& folder, const std::filesystem::path& copy);

}  // namespace halfstep
