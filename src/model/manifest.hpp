#pragma once

// model.json. docs/model-format.md describes it.

#include <map>
#include <string>
#include <string_view>

#include "halfstep/model.hpp"
#include "io/file.hpp"

namespace halfstep {

inline constexpr int kFormatVersion = 2;
inline constexpr const char* kManifestName = "model.json";

/// Files that may be added to a saved model. They are no part of it, and go when it is replaced.
inline constexpr const char* kReportName = "report.html";
inline constexpr const char* kJobName = "job.toml";
inline constexpr const char* kStampName = ".made-from";

/// A file has a checksum for each so many bytes, and a file of ids an index of each so many lines.
inline constexpr Offset kBlockBytes = Offset{1} << 20;
inline constexpr Offset kIndexedIds = 1024;

struct FileSums {
  Checksum whole;
  std::vector<Checksum> blocks;

  /// The file's next bytes. A piece must not cross the end of a block.
  void add(const Checksum& piece);
  void add(std::span<const std::byte> bytes);
};
using Checksums = std::map<std::string, FileSums>;

/// The model has `users` in all, whichever of them this rank holds.
std::string format_manifest(const Model& model, Index users, const Provenance& provenance,
                            const Checksums& files);
/// What a manifest says of the files. In format 1 each is one block, and the ids have no index.
struct Contents {
  Checksums files;
  Index users = 0;
  Offset indexed_ids = 0;
};

/// Fills in the model's options, mean, data and provenance.
/// Throws Damaged, or another InputError for a later release's model.
Contents parse_manifest(std::string_view text, Model& model);
/// Whether the text is a manifest of any version, whatever state its model is in.
bool is_manifest(std::string_view text);
/// None unless its own checksum holds.
std::vector<std::string> files_listed_in(std::string_view text);

}  // namespace halfstep
