#include "cli/commands.hpp"
#include "cli/training_command.hpp"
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
    Guidance guidance{.patience = patience_, .warm_start = warm_start.get()};
    Interactions interactions = read(session);
    if (!validation_.empty())
      guidance.validation = read_share(session.context(), to_paths(validation_), session.reading);
    end_phase("read");

    const Json result = conclude(session, fit(session, std::move(interactions), std::move(guidance)));
    if (session.json) print_json(session, result);
  }

 private:
  std::vector<std::string> validation_;
  int patience_ = 0;
  std::string warm_start_;
};

}  // namespace

std::unique_ptr<Command> train_command(Session& session) { return std::make_unique<Train>(session); }

}  // namespace halfstep::cli
