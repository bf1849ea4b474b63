#pragma once

// What `halfstep nmf`, `polar`, `sequence` and `align` do. docs/stages.md describes them.
// Every rank makes each call, and every rank gets its results.

#include <variant>

#include "halfstep/nmf.hpp"
#include "halfstep/observer.hpp"
#include "halfstep/polar.hpp"
#include "halfstep/source.hpp"

namespace halfstep {

struct OutputFolder {
  std::string path;
  IfExists if_exists = IfExists::kRefuse;
};

/// kAuto is float64 for a dense matrix of float64 or of text, and otherwise float32.
enum class Dtype : std::uint8_t { kAuto, kFloat32, kFloat64 };
template <>
inline constexpr std::array kNames<Dtype> = {"auto", "float32", "float64"};

struct NmfJob {
  /// Each file is a matrix or ratings, and the ranks take them in turn. Of rows in memory,
  /// each rank factors a run of the users into OUTPUT/rank-N.
  Source matrices;
  /// One file goes to the folder, and each of several to a folder in it that is named after the file.
  OutputFolder output;
  NmfOptions options;
  /// Matrix files to start from, or empty.
  std::string start_w;
  std::string start_h;
  Dtype dtype = Dtype::kAuto;
};

struct PolarJob {
  /// Files, which are dealt out and written as those of NmfJob are.
  std::vector<std::string> matrices;
  OutputFolder output;
  PolarOptions options;
  bool with_h = true;
  Dtype dtype = Dtype::kAuto;
};

/// Rank 0 does the work.
struct SequenceJob {
  /// A model folder.
  std::string model;
  /// Rows in memory need their times, unless the options say `file_order`.
  Source data;
  OutputFolder output;
  SequenceOptions options;
};

struct NmfFigures {
  Offset rows = 0;
  Offset columns = 0;
  int factors = 0;
  int iterations = 0;
  double objective = 0;
  NmfStop stopped_by = NmfStop::kIterations;
  double seconds_per_iteration = 0;
};

struct PolarFigures {
  Offset rows = 0;
  Offset columns = 0;
  PolarReport report;
  double seconds = 0;
};

struct SequenceFigures {
  Index users = 0;
  Index items = 0;
  Offset events = 0;
  Offset unknown_item_rows = 0;
  int epochs = 0;
  int kept_epoch = 0;
  double loss = 0;
  double seconds_per_epoch = 0;
};

using StageFigures = std::variant<NmfFigures, PolarFigures, SequenceFigures>;

/// What one rank made of one input.
struct StageResult {
  std::string input;
  std::string output;
  int rank = 0;
  StageFigures figures;
};

std::vector<StageResult> run_job(Context& context, NmfJob job, const JobObserver& observer = {});
std::vector<StageResult> run_job(Context& context, const PolarJob& job, const JobObserver& observer = {});
std::vector<StageResult> run_job(Context& context, SequenceJob job, const JobObserver& observer = {});

/// A job that can follow training, which fills in what it works on. NMF gets the training data. The polar
/// decomposition gets the model's two tables of factors, unless it has matrices. A sequence job gets the
/// model, and the training data unless it has data. An empty output is MODEL.NAME.
using Stage = std::variant<NmfJob, PolarJob, SequenceJob>;

/// "nmf", "polar" or "sequence".
const char* name_of(const Stage& stage);
/// With its default options. Throws InputError for another name.
Stage stage_named(std::string_view name);

struct AlignJob {
  /// Model folders.
  std::string model;
  std::string older;
  OutputFolder output;
};

Alignment run_job(Context& context, const AlignJob& job, const JobObserver& observer = {});

}  // namespace halfstep
