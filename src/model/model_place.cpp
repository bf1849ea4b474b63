#include "model/model_place.hpp"

#include "base/fail.hpp"
#include "io/output.hpp"
#include "io/paths.hpp"
#include "model/manifest.hpp"
#include "model/model_share.hpp"
#include "model/results.hpp"

namespace halfstep {
namespace fs = std::filesystem;
namespace {

constexpr std::array kCompanions{kManifestName, kReportName, kJobName, kStampName};
/// For when no manifest lists them.
constexpr std::array kDataFiles{"user_factors.npy",
                                "item_factors.npy",
                                "user_bias.npy",
                                "item_bias.npy",
                                "user_ids.txt",
                                "item_ids.txt",
                                "user_id_index.npy",
                                "item_id_index.npy",
                                "seen_offsets.npy",
                                "seen_items.npy",
                                "item_counts.npy",
                                "item_unscaled.npy",
                                "user_basis.npy",
                                "item_basis.npy",
                                "history.jsonl",
                                "network_inputs.npy",
                                "network_filter.npy",
                                "network_first.npy",
                                "network_second.npy",
                                "W.npy",
                                "H.npy",
                                "Q.npy"};
constexpr std::array kFeatureFiles{"feature_values.txt", "feature_centres.npy", "feature_scales.npy",
                                   "feature_weights.npy", "feature_bias_weights.npy"};

using Names = std::vector<std::string>;

bool is_ours(const std::string& name, const Names& listed) {
  // NFS gives such a name to a deleted file that is still open.
  if (name.starts_with(".nfs")) return true;
  // A kill may have left the hidden files of one that was being added.
  for (const std::string_view companion : kCompanions) {
    if (name == companion || name.starts_with(fmt::format(".{}.", companion))) return true;
  }
  if (!listed.empty()) return std::ranges::count(listed, name) > 0;
  const bool is_of_side = name.starts_with("user_") || name.starts_with("item_");
  return std::ranges::count(kDataFiles, name) > 0 ||
         (is_of_side && std::ranges::count(kFeatureFiles, name.substr(5)) > 0);
}

/// The name of a file in the folder that no save has put there, or nothing.
std::string foreign_file(const fs::path& folder, const Names& listed) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory() || !is_ours(entry.path().filename(), listed)) return entry.path().filename();
  }
  return {};
}

/// Other programs write files called user_factors.npy or model.json, but not these.
bool has_seen_items(const fs::path& folder) {
  return fs::exists(folder / "seen_items.npy") || fs::exists(folder / "seen_offsets.npy");
}

/// Whether nothing else is left of it, or it has a file that results have.
bool may_be_results(const fs::path& folder) {
  const auto has = [&](const char* name) { return fs::exists(folder / name); };
  return fs::is_directory(folder) &&
         (std::ranges::any_of(kDataFiles, has) || !(has(kManifestName) || has(kJobName) || has(kReportName)));
}

void check_destination(const fs::path& folder, IfExists if_exists, Holds holds) {
  const StagedFolder trial(folder);
  static_cast<void>(check_place(trial.place(), if_exists, holds));
}

}  // namespace

bool check_place(const fs::path& folder, IfExists if_exists, Holds holds) try {
  if (!fs::exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder))) return false;
  const std::string name = folder.string();
  const std::string text =
      fs::is_regular_file(folder / kManifestName) ? File::open(folder / kManifestName).read_text() : "";
  const bool model = is_manifest(text) || has_seen_items(folder);
  if (!model && !(holds == Holds::kResults && may_be_results(folder)))
    refuse("{} exists and is not a model, so it will not be replaced", name);
  const std::string other = foreign_file(folder, files_listed_in(text));
  if (!model && !other.empty())
    refuse("{} holds {}, which is no result, so it will not be replaced", name, other);
  if (if_exists == IfExists::kRefuse) {
    if (model) refuse("{} already holds a model; --overwrite replaces it", name);
    refuse("{} already holds results; --overwrite replaces them", name);
  }
  if (!other.empty())
    refuse("{} also holds {}, which replacing the model would delete; move it first", name, other);
  return true;
} catch (const fs::filesystem_error& error) {
  refuse("cannot read {}: {}", folder.string(), error.code().message());
}

bool is_half_removed(const fs::path& folder) {
  return !fs::exists(folder / kManifestName) && has_seen_items(folder);
}

fs::path previous_of(const fs::path& folder) { return beside_folder(folder, ".previous"); }

void copy_model(const fs::path& folder, const fs::path& copy) {
  try {
    verify_model(folder);
  } catch (const Damaged&) {
    return;
  }
  StagedFolder staged(copy, folder);
  static_cast<void>(check_place(staged.place(), IfExists::kReplace, Holds::kModel));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    const fs::path target = staged.path() / entry.path().filename();
    std::error_code no_link;
    fs::create_hard_link(entry, target, no_link);
    if (no_link && fs::copy_file(entry, target)) File::open(target).sync();
  }
  staged.commit();
}

void check_model_destination(const fs::path& folder, IfExists if_exists) {
  check_destination(folder, if_exists, Holds::kModel);
}

void check_results_destination(const fs::path& folder, IfExists if_exists) {
  check_destination(folder, if_exists, Holds::kResults);
}

}  // namespace halfstep
