#include <sstream>

#include "cli/commands.hpp"
#include "cli/stage.hpp"
#include "cli/training_command.hpp"
#include "data/renumber.hpp"
#include "data/sharding.hpp"
#include "model/checkpoints.hpp"

namespace halfstep::cli {
namespace {

class Train final : public TrainingCommand {
 public:
  explicit Train(Session& session)
      : TrainingCommand("train", "Fit a model to ratings or other interactions") {
    add({{"--validation", &validation_, "Held-out interactions to score after each iteration"},
         {"--patience", &patience_,
          "Stop after N iterations that score no better, and keep the best; 0 keeps the last"},
         {"--warm-start", &warm_start_, "Start from this model's factors, for the ids that it has"},
         {"--align-to", &align_to_, "Rotate the result onto this model, as `align` does"},
         {"--stages", &stage_names_,
          "Any of nmf,polar,sequence, to run afterwards with the options of their tables in the job file"},
         {"--checkpoint-every", &destination.checkpoint_every,
          "Save a checkpoint after each N iterations; 0 for only when signalled"},
         {"--checkpoint-dir", &checkpoint_dir, "Where checkpoints go; by default OUTPUT.checkpoints"},
         {"--resume", turns_on(destination.resume), "Continue from the newest checkpoint, if there is one"}});
    add_shared_options(session);
    stops_on_signals = true;
  }

  void run(Session& session) override {
    const auto load = [&](const std::string& folder) {
      return folder.empty() ? nullptr : std::make_unique<Model>(load_on_every_rank(session.ranks(), folder));
    };
    const std::unique_ptr<Model> warm_start = load(warm_start_);
    const std::unique_ptr<Model> align_to = load(align_to_);
    Guidance guidance{.patience = patience_, .warm_start = warm_start.get(), .align_to = align_to.get()};
    prepare_stages(session);
    Interactions interactions = read(session);
    if (!validation_.empty())
      guidance.validation = read_share(session.context(), to_paths(validation_), session.reading);
    end_phase("read");

    const Interactions shard = std::ranges::any_of(stages_, &Stage::wants_shard)
                                   ? own_users(session.ranks(), interactions)
                                   : Interactions();

    Json result = conclude(session, fit(session, std::move(interactions), std::move(guidance)));
    for (Stage* stage : stages_)
      result["stages"][stage->name] = stage->follow(session, {output, data, &shard});
    if (session.json) print_json(session, result);
  }

 private:
  /// A job that resumes from its saved model may replace what its stages left.
  /// One that starts afresh may not.
  void prepare_stages(Session& session) {
    const bool resumes =
        any_rank(session.ranks(), destination.resume &&
                                      std::filesystem::exists(std::filesystem::path(output) / kManifestName));
    for (const std::string& names : stage_names_) {
      std::istringstream list(names);
      for (std::string stage; std::getline(list, stage, ',');) {
        if (std::ranges::count(stages_, stage, &Stage::name) > 0) continue;
        stages_.push_back(&Stage::prepare(session, stage, {output, data},
                                          overwrite || resumes ? IfExists::kReplace : IfExists::kRefuse));
      }
    }
  }

  /// Each rank gets a run of the users, with about equally many entries.
  static Interactions own_users(Communicator& ranks, Interactions part) {
    share_ids(ranks, part);
    send_to_runs_of_users(ranks, part);
    drop_unused_ids(part, Axis::kUsers);
    drop_unused_ids(part, Axis::kItems);
    return part;
  }

  std::vector<std::string> validation_;
  int patience_ = 0;
  std::string warm_start_;
  std::string align_to_;
  std::vector<std::string> stage_names_;
  std::vector<Stage*> stages_;
};

}  // namespace

std::unique_ptr<Command> train_command(Session& session) { return std::make_unique<Train>(session); }

}  // namespace halfstep::cli
