#pragma once

// A side's Features in a model folder, as docs/model-format.md describes them. `side` is "user" or "item".

#include "model/folder_writer.hpp"
#include "model/json_fields.hpp"

namespace halfstep {

class FolderReader;

/// What the manifest has of them.
json::Json describe_features(const Features& features);
Features features_described_by(const json::Json& description);

/// Rank 0 has their bytes. The features must outlive them.
std::vector<SpreadFile> files_of(const Features& features, const std::string& side, int rank);
/// Completes what features_described_by() gave. Every rank calls it.
void read_features(const FolderReader& reader, const std::string& side, const TrainOptions& options,
                   Features& features);

/// Throws InputError unless their arrays fit each other and the options.
void check_features(const Features& features, const TrainOptions& options);

}  // namespace halfstep
