#include "model/checkpoints.hpp"

#include <algorithm>
#include <sstream>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "halfstep/option_tables.hpp"
#include "io/paths.hpp"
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

/// It loses its name first, so that a kill never leaves half a checkpoint under it.
void discard(const fs::path& checkpoint) {
  const fs::path hidden =
      checkpoint.parent_path() / fmt::format(".{}.discarded", checkpoint.filename().string());
  fs::remove_all(hidden);
  fs::rename(checkpoint, hidden);
  fs::remove_all(hidden);
}

fs::path folder_of(const Destination& destination) {
  return destination.checkpoint_folder.empty() ? fs::path(beside_folder(destination.folder, ".checkpoints"))
                                               : destination.checkpoint_folder;
}

}  // namespace

Checkpoints::Checkpoints(Communicator& ranks, const Destination& destination)
    : ranks_(ranks), folder_(folder_of(destination)) {
  on_first_rank(ranks_, [&] {
    // Whether a model that is already there is this job's own can be told only from the data.
    check_model_destination(destination.folder,
                            destination.resume ? IfExists::kReplace : destination.if_exists);
    check_ranges_of(destination);
    if (lies_within(folder_, destination.folder))
      refuse("--checkpoint-dir must lie outside the model's folder");
    // Any run may be signalled, and its checkpoint would then push these out.
    if (!destination.resume && destination.if_exists == IfExists::kRefuse && !list().empty()) {
      refuse("{} holds checkpoints; --resume continues from them, and --overwrite replaces them",
             folder_.string());
    }
    // No checkpoint has the number 0.
    check_model_destination(folder_ / name_of_iteration(0), IfExists::kReplace);
  });
}

std::vector<fs::path> Checkpoints::list() const {
  std::vector<fs::path> found;
  if (!fs::is_directory(folder_)) return found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (is_checkpoint_name(entry.path().filename())) found.push_back(entry.path());
  }
  std::ranges::sort(found, std::greater());
  return found;
}

std::optional<Model> Checkpoints::load_newest(const std::function<void(const std::string&)>& warn) {
  std::string names;
  on_first_rank(ranks_, [&] {
    for (const fs::path& path : list()) names += path.filename().string() + '\n';
  });
  std::istringstream lines(broadcast_text(ranks_, names, 0));
  for (std::string name; std::getline(lines, name);) {
    try {
      Model model = load_share(ranks_, folder_ / name, SeenItems::kVerify);
      last_ = folder_ / name;
      return model;
    } catch (const InputError& error) {
      warn(fmt::format("passing over a damaged checkpoint: {}", error.what()));
    }
  }
  return std::nullopt;
}

fs::path Checkpoints::save(const ModelPart& part, const OnProgress& on_progress) {
  fs::path path = folder_ / name_of_iteration(part.history.size());
  // One of this name is damaged, or an earlier run's.
  on_first_rank(ranks_, [&] {
    if (fs::exists(path)) discard(path);
  });
  // It takes the unchanging files over from the one that it pushes out. The two that are kept then share no
  // file, so damage to one leaves the other whole.
  const SavedFolder* outgoing = saved_.size() == 2 ? &saved_.front() : nullptr;
  saved_.push_back(save_parts(ranks_, part, path, {.same_data = outgoing, .on_progress = on_progress}));
  if (outgoing != nullptr) saved_.pop_front();
  on_first_rank(ranks_, [&] {
    for (const fs::path& other : list()) {
      if (other != path && other != last_) discard(other);
    }
    // What killed runs were writing or discarding.
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      if (entry.path().filename().string().starts_with(fmt::format(".{}", kPrefix))) fs::remove_all(entry);
    }
  });
  last_ = path;
  return path;
}

}  // namespace halfstep
