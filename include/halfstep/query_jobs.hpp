#pragma once

// What `halfstep evaluate`, `recommend`, `similar`, `audience`, `predict`, `explain` and `extend` do.
// Link halfstep::tables for these.
// Every rank makes each call, and rank 0 alone gets its result. A `model` is a folder.
// Rows in memory are not shares here: rank 0 gives all of a source, and every rank all of a history.

#include <variant>

#include "halfstep/observer.hpp"
#include "halfstep/recommender.hpp"
#include "halfstep/stage_jobs.hpp"

namespace halfstep {

struct EvaluationJob {
  std::string model;
  Source test;
  int k = 10;
  /// Further lengths of list, after `k`.
  std::vector<int> more_k;
  /// EvaluationOptions says what these do. The lists are files of item ids, one a line, or empty.
  bool keep_seen = false;
  std::string allow;
  std::string block;
  UnknownUsers unknown = UnknownUsers::kSkip;
  std::string against;
  /// A file for the UserMetrics, as in RowOutput, or empty. The result then has none.
  std::string per_user;
  bool spreadsheet = false;
};

/// Where a table of results goes.
struct RowOutput {
  /// A file, whose name gives its format as for write_interactions(). Empty for CSV on stdout.
  std::string path;
  /// Puts an apostrophe before a CSV id that a spreadsheet would take for a formula.
  bool spreadsheet = false;
  /// Returns the rows and writes nothing. It cannot go with a path.
  bool returned = false;
  /// Writes the object of --json in place of CSV. It cannot go with a path.
  bool json = false;
};

/// It has rows only if they were to be returned.
struct RowTable {
  using Cell = std::variant<std::string, Index, double>;

  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
};

/// Which lists to make.
struct Listing {
  /// The users or items to make them for. Empty for all.
  std::vector<std::string> ids;
  int top = 10;
  /// Files of item ids, one a line, or empty. ListOptions says what they do.
  std::string allow;
  std::string block;
  /// A file of more ids, one a line, or empty. With one, no ids at all means no lists.
  std::string ids_file;
  IfUnknown unknown = IfUnknown::kError;
};

/// Its columns are user, rank, item and score, and with IfUnknown::kPopular also source.
struct RecommendationJob {
  std::string model;
  Listing listing;
  /// Of new users, who then take the place of the model's own.
  Source history;
  RowOutput output;
  /// Question and UserData say what these do.
  bool keep_seen = false;
  bool same_users = false;
  Source block_pairs;
  Source candidates;
};

/// Its columns are item, rank, similar and score.
struct SimilarityJob {
  std::string model;
  Listing listing;
  RowOutput output;
  /// Ids, and a file of them. With either, the lists are of users like these, and the first column is user.
  std::vector<std::string> users;
  std::string users_file;
};

/// Its columns are item, rank, user and score.
struct AudienceJob {
  std::string model;
  /// Without `allow` and `block`.
  Listing listing;
  RowOutput output;
  bool keep_seen = false;
};

/// Its columns are user, item and score, in the order of the pairs.
struct PredictionJob {
  std::string model;
  Source pairs;
  /// Leaves out pairs with an id that the model lacks, with a warning, in place of an error.
  bool skip_unknown = false;
  RowOutput output;
  /// Pairs that are skipped get no row.
  PredictionOptions options;
};

/// Its columns are user, item, because and contribution.
struct ExplanationJob {
  std::string model;
  Source data;
  std::string user;
  std::string item;
  int top = 10;
  RowOutput output;
};

struct ExtensionJob {
  std::string model;
  Source data;
  OutputFolder output;
};

struct ExtensionResult {
  /// Of the new model.
  Index users = 0;
  Index items = 0;
  Index new_users = 0;
  Index new_items = 0;
};

/// Whether the job would be done on a CPU before a GPU had started.
bool needs_no_gpu(const RecommendationJob& job);
bool needs_no_gpu(const SimilarityJob& job);
bool needs_no_gpu(const AudienceJob& job);
inline bool needs_no_gpu(const PredictionJob& /*job*/) { return true; }
inline bool needs_no_gpu(const ExplanationJob& /*job*/) { return true; }

Evaluation run_job(Context& context, EvaluationJob job, const JobObserver& observer = {});
RowTable run_job(Context& context, RecommendationJob job, const JobObserver& observer = {});
RowTable run_job(Context& context, const SimilarityJob& job, const JobObserver& observer = {});
RowTable run_job(Context& context, const AudienceJob& job, const JobObserver& observer = {});
RowTable run_job(Context& context, PredictionJob job, const JobObserver& observer = {});
RowTable run_job(Context& context, ExplanationJob job, const JobObserver& observer = {});
ExtensionResult run_job(Context& context, ExtensionJob job, const JobObserver& observer = {});

}  // namespace halfstep
