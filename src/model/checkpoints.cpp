#include "model/checkpoints.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "halfstep/option_tables.hpp"
#include "io/paths.hpp"
#include "model/model_place.hpp"
#include "model/model_share.hpp"

namespace halfstep {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kPrefix = "iteration-";

std::string name_of_iteration(std::size_t iteration) { return fmt::format("{}{:010}", kPrefix, iteration); }

bool is_checkpoint_name(const std::string& name) {
  return name.size() == name_of_iteration(0).size() && name.starts_with(kPrefix) &&
         name.find_first_not_of("0123456789", kPrefix.size()) == std::string::npos;
}

/// What killed runs were writing or discarding.
void remove_leftovers(const fs::path& folder) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (entry.path().filename().string().starts_with(fmt::format(".{}", kPrefix))) remove_quietly(entry);
  }
}

fs::path folder_of(const Destination& destination) {
  return destination.checkpoint_folder.empty() ? fs::path(beside_folder(destination.folder, ".checkpoints"))
                                               : destination.checkpoint_folder;
}

}  // namespace

Checkpoints::Checkpoints(Communicator& ranks, const Destination& destination)
    : ranks_(ranks), destination_(destination), folder_(folder_of(destination)) {
  on_first_rank(ranks_, [&] {
    claims_.emplace_back(destination.folder);
    // Whether a model that is already there is this job's own can be told only from the data.
    check_model_destination(destination.folder,
                            destination.resume ? IfExists::kReplace : destination.if_exists);
    check_ranges_of(destination);
    if (lies_within(folder_, destination.folder))
      refuse("the checkpoints would go to {}, but --checkpoint-dir must lie outside the model's folder",
             folder_.string());
    if (destination.keep_previous) {
      if (same_place(previous_of(destination.folder), beside_folder(destination.folder, "")))
        refuse("{} is a link to or from its .previous, so --keep-previous would keep nothing",
               destination.folder.string());
      claims_.emplace_back(previous_of(destination.folder));
      check_model_destination(previous_of(destination.folder), IfExists::kReplace);
    }
    // Jobs with different outputs may have been given the same folder.
    if (!destination.checkpoint_folder.empty()) claims_.emplace_back(folder_ / "checkpoints");
    // Any run may be signalled, and its checkpoint would then push these out.
    if (!destination.resume && destination.if_exists == IfExists::kRefuse && !list().empty()) {
      refuse("{} holds checkpoints; in train, --resume continues from them, and --overwrite replaces them",
             folder_.string());
    }
    remove_leftovers(folder_);
    // No checkpoint has the number 0.
    check_model_destination(folder_ / name_of_iteration(0), IfExists::kReplace);
  });
}

std::vector<fs::path> Checkpoints::list() const try {
  std::vector<fs::path> found;
  if (!fs::is_directory(folder_)) return found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (is_checkpoint_name(entry.path().filename())) found.push_back(entry.path());
  }
  std::ranges::sort(found, std::greater());
  return found;
} catch (const fs::filesystem_error& error) {
  refuse("{} cannot read {}: {}", rank_and_host(ranks_), folder_.string(), error.code().message());
}

std::optional<Model> Checkpoints::load_newest(const std::function<void(const std::string&)>& warn) {
  // Any rank's count: a job that was moved may have rank 0 on a host that lacks them.
  std::string own;
  collectively(ranks_, [&] {
    for (const fs::path& path : list()) own += path.filename().string() + '\n';
  });
  const Array<char> all = concatenate_on_all(ranks_, Array<char>(own.begin(), own.end()));
  std::istringstream lines({all.begin(), all.end()});
  using Words = std::istream_iterator<std::string>;
  for (const std::string& name : std::set<std::string, std::greater<>>(Words(lines), Words())) {
    try {
      Model model = load_share(ranks_, folder_ / name, SeenItems::kVerify);
      last_ = folder_ / name;
      return model;
    } catch (const Damaged& error) {
      warn(fmt::format("passing over a damaged checkpoint: {}", error.what()));
    } catch (const InputError& error) {
      // Of several ranks, the error names its own.
      throw Agreed<InputError>(
          fmt::format("cannot resume from the checkpoint {}, and nothing was deleted: {}{}", name,
                      ranks_.size() == 1 ? rank_and_host(ranks_) + ": " : "", error.what()));
    }
  }
  return std::nullopt;
}

fs::path Checkpoints::save(const ModelPart& part, const OnProgress& on_progress, HeadStart* head_start) {
  fs::path path = folder_ / name_of_iteration(part.history.size());
  // One of this name is damaged, or an earlier run's.
  on_first_rank(ranks_, [&] {
    if (fs::exists(path)) discard(path);
  });
  // It takes the unchanging files over from the one that it pushes out. The two that are kept then share no
  // file, so damage to one leaves the other whole.
  const SavedFolder* outgoing = saved_.size() == 2 ? &saved_.front() : nullptr;
  saved_.push_back(save_parts(ranks_, part, path,
                              {.same_data = outgoing, .head_start = head_start, .on_progress = on_progress}));
  if (outgoing != nullptr) saved_.pop_front();
  on_first_rank(ranks_, [&] { discard_all_but({path, last_}); });
  last_ = path;
  return path;
}

void Checkpoints::clear() {
  on_first_rank(ranks_, [&] { discard_all_but({}); });
  last_.clear();
}

void Checkpoints::discard_all_but(std::initializer_list<fs::path> kept) const {
  for (const fs::path& path : list()) {
    if (std::ranges::count(kept, path) == 0) discard(path);
  }
  remove_leftovers(folder_);
}

}  // namespace halfstep
