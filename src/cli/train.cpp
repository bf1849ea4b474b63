#include "halfstep/train.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/progress.hpp"
#include "cli/training_options.hpp"
#include "core/backend.hpp"
#include "core/collectives.hpp"
#include "core/stopwatch.hpp"

namespace halfstep::cli {
namespace {

class Train final : public Command {
 public:
  explicit Train(Session& session) : Command("train", "Fit a model to ratings or other interactions") {
    add({{"data", &data_, "Files or folders of user, item and perhaps value", true},
         {"--output", &output_, "The model folder to write", true},
         {"--overwrite", turns_on(overwrite_), "Replace a model that is already there"}});
    add(training_options(training_));
    add(session.reading_options());
    add(session.device_options());
    add(session.output_options());
  }

  void run(Session& session) override {
    const Stopwatch whole;
    Stopwatch watch;
    const Destination destination{output_, overwrite_ ? IfExists::kReplace : IfExists::kRefuse};
    on_first_rank(session.ranks(), [&] {
      validate(training_);
      check_model_destination(destination.folder, destination.if_exists);
    });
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
                                 [&](const std::string& phase, double seconds) { phases_[phase] = seconds; }};
    const Model model = train_into(context, std::move(data), training_, destination, observer);
    progress.end_line();
    report(session, model, whole.seconds());
  }

 private:
  void report(Session& session, const Model& model, double seconds) const {
    std::vector<std::string> phases;
    for (const auto& phase : phases_.items())
      phases.push_back(phase.key() + ' ' + duration_text(phase.value()));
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
  bool overwrite_ = false;
  TrainOptions training_;
  Json phases_ = Json::object();
};

}  // namespace

std::unique_ptr<Command> train_command(Session& session) { return std::make_unique<Train>(session); }

}  // namespace halfstep::cli
