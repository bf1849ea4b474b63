#include "halfstep/sequence.hpp"

#include <fmt/format.h>

#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/stage.hpp"

namespace halfstep::cli {
namespace {

class Sequence final : public Stage {
 public:
  explicit Sequence(Session& session)
      : Stage("sequence",
              "Learn what comes next from the order of events, on top of a model's item factors") {
    add({{"model", &model_, "A model folder", true},
         {"data", &data_, "Files or folders of user, item and time", true}});
    add(output_options("The model folder to write"));
    add({{"--memory", choice(sequence_.memory),
          "Weights by age: fixed, a learned number each, or a learned vector each"},
         {"--window", &sequence_.window, "How many of the latest events are remembered"},
         {"--forgetting", &sequence_.forgetting,
          "The fixed weights are the powers of this, and the learned ones start there"},
         {"--hidden", &sequence_.hidden, "Hidden units"},
         {"--activation", choice(sequence_.activation), "Of the hidden units"},
         {"--loss", choice(sequence_.loss), "Over all items, or against sampled noise for a large catalogue"},
         {"--noise-samples", &sequence_.noise_samples, "Items of noise for each batch, with --loss nce"},
         {"--epochs", &sequence_.epochs,
          "The most passes; it stops at the first that is no better on the held-out events"},
         {"--batch", &sequence_.batch, "Events in each step"},
         {"--learning-rate", &sequence_.learning_rate, "Adam's"},
         {"--seed", &sequence_.seed, "Of the starting weights, the order of the events and the noise"},
         {"--file-order", turns_on(sequence_.file_order),
          "The rows are in order of time, and no time column is read"}});
    add(session.reading_options());
    add(session.device_options());
    add(session.output_options());
  }

  void run(Session& session) override { print(session, run_on(session, {model_, data_})); }

 private:
  void check_options() const override { validate(sequence_); }

  void check_plan(const Trained& planned) const override {
    for (const std::string& path : planned.data) {
      if (std::filesystem::is_other(path))
        refuse("the sequence stage reads the data again, so {} must be a file or a folder", path);
    }
  }

  Json run_on(Session& session, const Trained& trained) override {
    return deal(session, tasks_for({trained.model}), [&](const Task& /*task*/) -> Json {
      check_outside(output, trained.data);
      check_model_destination(output, if_exists());
      const Model base = load_model(trained.model);
      session.reading.times = !sequence_.file_order;
      const Interactions events = read_interactions(to_paths(trained.data), session.reading);
      Progress progress(session, sequence_.epochs);
      const Model model = train_sequence(session.context(), base, events, sequence_,
                                         {session.reading.on_note, session.reading.on_warning,
                                          [&](const Iteration& epoch) { progress.show(epoch); }});
      save_model(model, output, if_exists());
      const Offset used = model.data.entries + model.data.duplicates;
      return {{"users", model.users.ids.size()},
              {"items", model.items.ids.size()},
              {"events", used},
              {"unknown_item_rows", std::ssize(events.entries) - used},
              {"epochs", model.history.size()},
              {"kept_epoch", model.kept_iteration},
              {"loss", model.kept().loss},
              {"seconds_per_epoch", median_seconds(model.history)},
              {"summary", fmt::format("epoch {} of {}", model.kept_iteration, model.history.size())}};
    });
  }

  std::string model_;
  std::vector<std::string> data_;
  SequenceOptions sequence_;
};

}  // namespace

std::unique_ptr<Command> sequence_command(Session& session) { return std::make_unique<Sequence>(session); }

}  // namespace halfstep::cli
