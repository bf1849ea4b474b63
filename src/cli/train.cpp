#include "halfstep/train.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/progress.hpp"
#include "cli/stop_signals.hpp"
#include "cli/training_options.hpp"
#include "core/backend.hpp"
#include "core/collectives.hpp"
#include "core/stopwatch.hpp"
#include "model/checkpoints.hpp"

namespace halfstep::cli {
namespace {

class Train final : public Command {
 public:
  explicit Train(Session& session) : Command("train", "Fit a model to ratings or other interactions") {
    add({{"data", &data_, "Files or folders of user, item and perhaps value", true},
         {"--output", &output_, "The model folder to write", true},
         {"--overwrite", turns_on(overwrite_), "Replace a model, and checkpoints, that are already there"},
         {"--checkpoint-every", &destination_.checkpoint_every,
          "Save a checkpoint after each N iterations; 0 for only when signalled"},
         {"--checkpoint-dir", &checkpoint_dir_, "Where checkpoints go; by default OUTPUT.checkpoints"},
         {"--resume", turns_on(destination_.resume),
          "Continue from the newest checkpoint, if there is one"}});
    add(training_options(training_));
    add({{"--memory-limit", &session.memory_limit,
          "The most that a rank may plan to hold on its device, such as 8G"}});
    add(session.reading_options());
    add(session.device_options());
    add(session.output_options());
  }

  void run(Session& session) override {
    const Stopwatch whole;
    Stopwatch watch;
    destination_.folder = output_;
    destination_.checkpoint_folder = checkpoint_dir_;
    destination_.if_exists = overwrite_ ? IfExists::kReplace : IfExists::kRefuse;
    // Training checks these too, but only once the data has been read.
    collectively(session.ranks(), [&] { validate(training_); });
    const Checkpoints trial(session.ranks(), destination_);
    Context& context = session.context();
    phases_["start"] = watch.lap();
    Interactions data = read_share(context, to_paths(data_), session.reading);
    phases_["read"] = watch.lap();

    Progress progress(session, training_.iterations);
    const auto say = [&](void (Session::*how)(const std::string&)) {
      return [&, how](const std::string& text) {
        progress.end_line();
        (session.*how)(text);
      };
    };
    const TrainObserver observer{say(&Session::note), say(&Session::warn),
                                 [&](const Iteration& iteration) { progress.show(iteration); },
                                 [&](const std::string& phase, double seconds) {
                                   phases_[phase] = seconds;
                                   if (phase == "shard") listen_for_interrupts();
                                 },
                                 stop_requested};
    const Model model = train_into(context, std::move(data), training_, destination_, observer);
    progress.end_line();
    report(session, model, whole.seconds());
  }

 private:
  void report(Session& session, const Model& model, double seconds) const {
    std::vector<std::string> phases;
    for (const auto& phase : phases_.items())
      phases.push_back(phase.key() + ' ' + duration_text(phase.value()));
    if (phases_.contains("save"))
      session.note(
          fmt::format("saved {} in {} ({})", output_, duration_text(seconds), fmt::join(phases, ", ")));
    if (!session.json) return;
    Context& context = session.context();
    const Iteration last = model.history.empty() ? Iteration{} : model.history.back();
    print_json(session, {{"users", model.users.ids.size()},
                         {"items", model.items.ids.size()},
                         {"entries", model.data.entries},
                         {"duplicates", model.data.duplicates},
                         {"zeros", model.data.zeros},
                         {"feedback", name_of(model.options.feedback.value())},
                         {"ranks", context.ranks()},
                         {"device", name_of(context.device())},
                         {"iterations", model.history.size()},
                         {"seconds_per_iteration", median_seconds(model.history)},
                         {"loss", model.history.empty() ? Json() : Json(last.loss)},
                         {"capped_rows", last.capped_rows},
                         {"peak_device_bytes", context.backend().peak_bytes()},
                         {"seconds", seconds},
                         {"phases", phases_}});
  }

  std::vector<std::string> data_;
  std::string output_;
  std::string checkpoint_dir_;
  bool overwrite_ = false;
  Destination destination_;
  TrainOptions training_;
  Json phases_ = Json::object();
};

}  // namespace

std::unique_ptr<Command> train_command(Session& session) { return std::make_unique<Train>(session); }

}  // namespace halfstep::cli
