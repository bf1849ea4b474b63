// The options of whole jobs. src/base/option_tables.cpp has those of their parts.

#include <sstream>

#include "base/option_fields.hpp"
#include "halfstep/file_jobs.hpp"
#include "halfstep/query_jobs.hpp"
#include "halfstep/training_job.hpp"

namespace halfstep {
namespace {

using enum OptionGroup;

constexpr OptionTraits kRequired{.required = true};

Option argument(const char* name, OptionField field, const char* help) {
  return {name, std::move(field), help, kArguments, kRequired};
}

Option model_argument(std::string& folder) { return argument("model", folder, "A model folder"); }

Option training_argument(Source& data) {
  return argument("data", data.paths, "Files or folders of user, item and perhaps value");
}

Option validation_option(Source& rows, const char* help) {
  return {"validation", rows.paths, help, kValidation};
}

Option user_features_option(Source& rows) {
  return {"user-features", rows.user_features, "A table of the users' ids and what is known of them",
          kFeatures};
}

OptionTable feature_options(Source& rows) {
  return {{"item-features", rows.item_features,
           "A table of the items' ids and their categories, tags, numbers or embeddings", kFeatures},
          user_features_option(rows)};
}

OptionTable training_feature_options(Source& rows) {
  const Option columns{"feature-columns", rows.catalogues.columns,
                       "The columns to use, as in brand,price:number; by default all that suit", kFeatures};
  return joined({feature_options(rows), {columns}});
}

Option spreadsheet_option(bool& on) {
  return {"spreadsheet", on, "Put an apostrophe before ids that a spreadsheet would run as formulas",
          kOutput};
}

Option log_option(std::string& path) {
  return {"log", path, "A file to which each note, warning, phase, iteration and outcome adds a line of JSON",
          kOutput};
}

/// The lengths of list, given as 5,10,20 or as a list of those.
OptionField cutoffs_of(EvaluationJob& job) {
  OptionField field;
  field.kind = OptionKind::kList;
  field.get = [&job] {
    std::vector<std::string> texts{std::to_string(job.k)};
    for (const int k : job.more_k) texts.push_back(std::to_string(k));
    return texts;
  };
  field.set = [&job](const OptionValue& value) {
    std::vector<int> all_k;
    for (const std::string& list : std::get<std::vector<std::string>>(value)) {
      std::istringstream texts(list + ',');
      for (std::string text; std::getline(texts, text, ',');) {
        const Option one{"k", all_k.emplace_back(), "", kCommon, {{.least = 1}}};
        one.parse({&text, 1});
        check_ranges({one});
      }
    }
    if (all_k.empty()) return;
    job.k = all_k[0];
    job.more_k.assign(all_k.begin() + 1, all_k.end());
  };
  return field;
}

// The formatter would give each part of a long line a line of its own.
// clang-format off
OptionTable table_of(OutputFolder& output, const char* help) {
  return {
      {"output", output.path, help, kCommon, kRequired},
      {"overwrite", switch_for(output.if_exists), "Replace what an earlier run wrote there"},
  };
}

OptionTable table_of(Dtype& dtype) {
  return {
      {"dtype", dtype,
       "The numbers to compute in; auto takes float64 for a dense matrix of float64 or of text", kSolver},
  };
}

OptionTable table_of(RowOutput& output) {
  return {
      {"output", output.path, "A .csv, .csv.gz or .parquet file to write, in place of stdout"},
      spreadsheet_option(output.spreadsheet),
  };
}

/// `subject` is "user" or "item".
OptionTable table_of(Listing& listing, const std::string& subject) {
  OptionField unknown(listing.unknown);
  if (subject != "user") std::erase(unknown.words, name_of(IfUnknown::kPopular));
  return {
      {subject, listing.ids, "An id; repeat it for more, or leave it out for all"},
      {subject + 's', listing.ids_file, "A file of such ids, one a line"},
      {"top", listing.top, "The length of each list"},
      {"unknown", unknown, subject == "user" ? "Refuse an id that the model lacks, leave it out, or give it the most popular items"
                                             : "Refuse an id that the model lacks, or leave it out"},
  };
}

OptionTable filter_options(Listing& listing) {
  return {
      {"allow", listing.allow, "A file of item ids, one a line: list only these"},
      {"block", listing.block, "A file of item ids, one a line: never list these"},
  };
}

}  // namespace

OptionTable table_of(Gate& gate) {
  return {
      {"must-beat", gate.must_beat,
       "baseline, or a model folder; repeat it for more. A new model that is worse is not saved", kValidation},
      {"margin", gate.margin, "The share by which the new model may be worse", kValidation, {{0, 1}}},
      {"least-data", gate.least_data, "The share of each older model's entries that the new one must have",
       kValidation, {{0, 1}}},
  };
}

OptionTable table_of(TrainingJob& job) {
  const OptionTable own{
      training_argument(job.data),
      validation_option(job.validation, "Held-out interactions to score after each iteration"),
      {"patience", job.patience,
       "Stop after N iterations that score no better, and keep the best; 0 keeps the last", kValidation,
       {{.least = 0}}},
      {"k", job.k, "The length of the ranked lists in validation", kValidation, {{.least = 1}}},
      {"keep-seen", job.keep_seen, "In validation, also list items that a user was trained on", kValidation},
      {"warm-start", job.warm_start.folder, "Start from this model's factors, for the ids that it has",
       kOtherModels},
      {"align-to", job.align_to.folder, "Rotate the result onto this model, as `align` does", kOtherModels},
  };
  return joined({own, table_of(job.gate), table_of(job.destination), training_feature_options(job.data),
                 table_of(job.options),
                 table_of(job.data.reading), {log_option(job.log)}});
}

OptionTable table_of(TuningJob& job) {
  // A checkpoint would not save the search.
  OptionTable destination = table_of(job.destination);
  std::erase_if(destination, [](const Option& option) { return option.group == kCheckpoints; });
  const OptionTable own{
      training_argument(job.data),
      validation_option(job.validation, "Held-out interactions to score the trials on, in place of a random part"),
  };
  return joined({own, table_of(job.gate), destination, training_feature_options(job.data),
                 table_of(job.options), table_of(job.search),
                 table_of(job.data.reading), {log_option(job.log)}});
}

OptionTable table_of(NmfJob& job) {
  const OptionTable own{
      argument("matrix", job.matrices.paths,
               "A .npy, Matrix Market or ratings file; several are dealt out to the ranks"),
      {"start-w", job.start_w, "A matrix file to start W from, in place of --start", kModel},
      {"start-h", job.start_h, "The same for H", kModel},
  };
  return joined({table_of(job.output, "The folder to write"), table_of(job.options), own, table_of(job.dtype),
                 table_of(job.matrices.reading)});
}

OptionTable table_of(PolarJob& job) {
  const OptionTable own{
      argument("matrix", job.matrices, "A .npy or Matrix Market file; several are dealt out to the ranks"),
      {"no-h", inverse_of(job.with_h), "Write Q alone"},
  };
  return joined({table_of(job.output, "The folder to write"), table_of(job.options), own,
                 table_of(job.dtype)});
}

OptionTable table_of(SequenceJob& job) {
  const OptionTable own{
      model_argument(job.model),
      argument("data", job.data.paths, "Files or folders of user, item and time"),
  };
  return joined({own, table_of(job.output, "The model folder to write"), table_of(job.data.reading),
                 table_of(job.options)});
}

OptionTable table_of(AlignJob& job) {
  const OptionTable own{
      model_argument(job.model),
      {"to", job.older, "The model to rotate onto", kCommon, kRequired},
  };
  return joined({own, table_of(job.output, "The model folder to write")});
}

OptionTable table_of(EvaluationJob& job) {
  const OptionTable own{
      model_argument(job.model),
      argument("test", job.test.paths, "Files or folders of held-out interactions"),
      {"k", cutoffs_of(job), "The length of the ranked lists, or several, as in 5,10,20", kCommon, {{.least = 1}}},
      {"keep-seen", job.keep_seen, "Also list items that a user was trained on"},
      {"allow", job.allow, "A file of item ids, one a line: list and score only these"},
      {"block", job.block, "A file of item ids, one a line: never list or score these"},
      {"unknown", job.unknown, "Leave out users that the model lacks, or give them the most popular items"},
      {"against", job.against, "A model folder to compare with, user by user"},
      {"per-user", job.per_user, "A .csv, .csv.gz or .parquet file to write each user's metrics to", kOutput},
      spreadsheet_option(job.spreadsheet),
  };
  return joined({own, table_of(job.test.reading)});
}

OptionTable table_of(RecommendationJob& job) {
  const OptionTable own{
      model_argument(job.model),
      {"history", job.history.paths,
       "Interactions of new users, to recommend for in place of the model's own"},
      user_features_option(job.history),
      {"same-users", job.same_users, "The history's ids are the model's, whose trained items stay hidden too"},
      {"keep-seen", job.keep_seen, "Also list items that a user has seen"},
      {"block-pairs", job.block_pairs.paths, "A table of user and item: never list these pairs"},
      {"candidates", job.candidates.paths, "A table of user and item: rank only these pairs, for its users"},
  };
  return joined({table_of(job.listing, "user"), filter_options(job.listing), own, table_of(job.output),
                 table_of(job.history.reading)});
}

OptionTable table_of(SimilarityJob& job) {
  const OptionTable own{
      model_argument(job.model),
      {"user", job.users, "List the users most like this one, in place of items; repeat it for more"},
      {"users", job.users_file, "A file of such ids, one a line"},
  };
  return joined({table_of(job.listing, "item"), filter_options(job.listing), own, table_of(job.output)});
}

OptionTable table_of(AudienceJob& job) {
  const OptionTable own{
      model_argument(job.model),
      {"keep-seen", job.keep_seen, "Also list users who have seen the item"},
  };
  return joined({table_of(job.listing, "item"), own, table_of(job.output)});
}

OptionTable table_of(PredictionJob& job) {
  const OptionTable own{
      model_argument(job.model),
      argument("pairs", job.pairs.paths, "Files or folders of user and item"),
      {"unknown", job.options.unknown,
       "Refuse a pair with an id that the model lacks, leave it out, or give it the mean and any known bias"},
      {"skip-unknown", job.skip_unknown, "The same as --unknown skip"},
      {"clip", job.options.clip, "Keep scores within the range of the training ratings"},
  };
  return joined({own, table_of(job.output), table_of(job.pairs.reading)});
}

OptionTable table_of(ExplanationJob& job) {
  const OptionTable own{
      model_argument(job.model),
      argument("data", job.data.paths, "Files or folders of interactions, among which are the user's"),
      user_features_option(job.data),
      {"user", job.user, "The user's id", kCommon, kRequired},
      {"item", job.item, "The item's id", kCommon, kRequired},
      {"top", job.top, "How many of the user's entries to show", kCommon, {{.least = 1}}},
  };
  return joined({own, table_of(job.output), table_of(job.data.reading)});
}

OptionTable table_of(ExtensionJob& job) {
  const OptionTable own{
      model_argument(job.model),
      {"data", job.data.paths, "Files or folders of interactions with the new users and items", kArguments},
  };
  return joined({own, table_of(job.output, "The model folder to write"), feature_options(job.data),
                 table_of(job.data.reading)});
}

OptionTable table_of(SplitJob& job) {
  const OptionTable own{
      argument("data", job.data.paths, "Files or folders of interactions"),
      {"train", job.train, "The training file to write", kCommon, kRequired},
      {"test", job.test, "The test file to write", kCommon, kRequired},
  };
  return joined({own, table_of(job.options), table_of(job.data.reading)});
}

OptionTable table_of(ExportJob& job) {
  return {
      model_argument(job.model),
      {"format", job.format, "An .npz file for `implicit`, a folder of two Parquet tables, or one for Spark's ALSModel.load",
       kCommon, kRequired},
      {"output", job.output, "The file or folder to write", kCommon, kRequired},
  };
}
// clang-format on

}  // namespace halfstep
