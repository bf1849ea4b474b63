#include "cli/commands.hpp"
#include "cli/stage.hpp"
#include "cli/training_command.hpp"
#include "core/fail.hpp"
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
          "nmf, polar or sequence, to run afterwards with the options of its table in the job file"},
         {"--checkpoint-every", &destination.checkpoint_every,
          "Save a checkpoint after each N iterations; 0 for only when signalled"},
         {"--checkpoint-dir", &checkpoint_dir, "Where checkpoints go; by default OUTPUT.checkpoints"},
         {"--resume", turns_on(destination.resume), "Continue from the newest checkpoint, if there is one"}});
    add_shared_options(session);
  }

  void run(Session& session) override {
    const auto load = [&](const std::string& folder) {
      return folder.empty() ? nullptr : std::make_unique<Model>(load_on_every_rank(session.ranks(), folder));
    };
    const std::unique_ptr<Model> warm_start = load(warm_start_);
    const std::unique_ptr<Model> align_to = load(align_to_);
    Guidance guidance{.patience = patience_, .warm_start = warm_start.get(), .align_to = align_to.get()};
    collectively(session.ranks(), [&] { prepare_stages(session); });
    Interactions interactions = read(session);
    if (!validation_.empty())
      guidance.validation = read_share(session.context(), to_paths(validation_), session.reading);
    end_phase("read");

    const Interactions shard = std::ranges::any_of(stages_, &Stage::wants_shard)
                                   ? own_users(session.ranks(), interactions)
                                   : Interactions();

    Json result = conclude(session, fit(session, std::move(interactions), std::move(guidance)));
    const Stage::Earlier outputs =
        result["phases"].contains("save") ? earlier_outputs() : Stage::Earlier::kKeep;
    for (Stage* stage : stages_)
      result["stages"][stage->name] = stage->follow(session, {output, data, &shard}, outputs);
    if (session.json) print_json(session, result);
  }

 private:
  [[nodiscard]] Stage::Earlier earlier_outputs() const {
    return overwrite || destination.resume ? Stage::Earlier::kReplace : Stage::Earlier::kRefuse;
  }

  void prepare_stages(Session& session) {
    for (const std::string& stage : stage_names_) {
      if (stage != "nmf" && stage != "polar" && stage != "sequence")
        refuse("--stages takes nmf, polar and sequence, not {}", shown(stage));
      if (std::ranges::count(stage_names_, stage) > 1) refuse("--stages has {} twice", stage);
      stages_.emplace_back(&dynamic_cast<Stage&>(session.configure(stage)))
          ->prepare(output, earlier_outputs());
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
