#pragma once

// Table files as a job's source, and what `halfstep split` and `export` do. Link halfstep::tables for these.
// The two jobs need no device, and are for one process to call.

#include "halfstep/observer.hpp"
#include "halfstep/source.hpp"
#include "halfstep/split.hpp"

namespace halfstep {

/// Whatever read_interactions() reads.
inline Source in_files(std::vector<std::string> paths, ReadOptions reading = {}) {
  return {.paths = std::move(paths),
          .reading = std::move(reading),
          .read_whole = read_interactions,
          .read_share = read_share,
          .read_catalogue = read_catalogue};
}

struct SplitJob {
  Source data;
  /// The files to write.
  std::string train;
  std::string test;
  SplitOptions options;
};

struct SplitResult {
  Offset train_rows = 0;
  Offset test_rows = 0;
  /// Test rows whose pair is among the training rows too.
  Offset seen_rows = 0;
};

/// As export_implicit(), export_parquet() and export_spark() write.
enum class ExportFormat : std::uint8_t { kImplicit, kParquet, kSpark };
template <>
inline constexpr std::array kNames<ExportFormat> = {"implicit", "parquet", "spark"};

struct ExportJob {
  /// A model folder.
  std::string model;
  ExportFormat format = ExportFormat::kImplicit;
  std::string output;
};

struct ExportResult {
  Index users = 0;
  Index items = 0;
};

SplitResult run_job(SplitJob job, const JobObserver& observer = {});
ExportResult run_job(const ExportJob& job, const JobObserver& observer = {});
/// What that job does with the model once it is loaded.
void export_model(const Model& model, ExportFormat format, const std::filesystem::path& output);

}  // namespace halfstep
