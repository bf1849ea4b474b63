#pragma once

// model.json. docs/model-format.md describes it.

#include <map>
#include <string>
#include <string_view>

#include "halfstep/model.hpp"
#include "io/file.hpp"

namespace halfstep {

inline constexpr int kFormatVersion = 1;
inline constexpr const char* kManifestName = "model.json";

/// Files that may be added to a saved model. They are no part of it, and go when it is replaced.
inline constexpr const char* kReportName = "report.html";
inline constexpr const char* kJobName = "job.toml";
inline constexpr const char* kStampName = ".made-from";

using Checksums = std::map<std::string, Checksum>;

/// The model has `users` in all, whichever of them this rank holds.
std::string format_manifest(const Model& model, Index users, const Checksums& files);
/// Fills in the model's options, mean and data. Throws InputError.
Checksums parse_manifest(std::string_view text, Model& model);
/// Whether the text is a manifest of any version, whatever state its model is in.
bool is_manifest(std::string_view text);

}  // namespace halfstep
