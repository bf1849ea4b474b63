#include "cli/training_command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/progress.hpp"
#include "cli/stop_signals.hpp"
#include "comm/collectives.hpp"
#include "device/backend.hpp"
#include "model/checkpoints.hpp"
#include "model/manifest.hpp"

namespace halfstep::cli {
namespace {

Options training_options(TrainOptions& options) {
  return {
      {"--feedback", choice(options.feedback),
       "Predict ratings (explicit) or rank items (implicit); by default as the values suggest"},
      {"--factors", &options.factors, "Factors of each user and item"},
      {"--iterations", &options.iterations, "Passes over the users and the items"},
      {"--regularization", &options.regularization,
       "By default 0.08 for explicit feedback and 0.05 for implicit"},
      {"--ridge", choice(options.ridge), "What a row's regularization is multiplied by"},
      {"--confidence", choice(options.confidence), "How an implicit value becomes a weight"},
      {"--alpha", &options.alpha, "The scale of those weights; by default from the data's density"},
      {"--no-bias", turns_off(options.bias), "Leave the mean and the biases out of an explicit model"},
      {"--duplicates", choice(options.duplicates),
       "Repeated pairs; by default mean if explicit and sum if implicit"},
      {"--seed", &options.seed, "Of the starting factors"},
      {"--solver", choice(options.solver), "Conjugate gradients, or Cholesky in float64"},
      {"--cg-steps", &options.cg.steps, "The most CG steps for a row"},
      {"--cg-tolerance", &options.cg.tolerance, "CG stops at this residual, relative to the right side"},
      {"--precision", choice(options.precision),
       "On a GPU, mixed gathers 16-bit factors; sums and solves are float32 either way"},
  };
}

}  // namespace

TrainingCommand::TrainingCommand(std::string command_name, std::string command_summary)
    : Command(std::move(command_name), std::move(command_summary)) {
  add({{"data", &data, "Files or folders of user, item and perhaps value", true},
       {"--output", &output, "The model folder to write", true},
       {"--overwrite", turns_on(overwrite), "Replace a model, and checkpoints, that are already there"}});
}

void TrainingCommand::add_shared_options(Session& session) {
  add(training_options(training));
  add({{"--k", &report.k, "The length of the ranked lists in validation"},
       {"--memory-limit", &session.memory_limit,
        "The most that a rank may plan to hold on its device, such as 8G"}});
  add(session.reading_options());
  add(session.device_options());
  add(session.output_options());
}

Interactions TrainingCommand::read(Session& session) {
  destination.folder = output;
  destination.checkpoint_folder = checkpoint_dir;
  destination.if_exists = overwrite ? IfExists::kReplace : IfExists::kRefuse;
  collectively(session.ranks(), [&] {
    validate(training);
    check_outside(output, data);
  });
  const Checkpoints trial(session.ranks(), destination);
  Context& context = session.context();
  end_phase("start");
  return read_share(context, to_paths(data), session.reading);
}

Model TrainingCommand::fit(Session& session, Interactions interactions, Guidance guidance) {
  Progress progress(session, training.iterations);
  const auto say = [&](void (Session::*how)(const std::string&)) {
    return [&, how](const std::string& text) {
      progress.end_line();
      (session.*how)(text);
      if (how == &Session::warn) report.warnings.push_back(text);
    };
  };
  const TrainObserver observer{.on_note = say(&Session::note),
                               .on_warning = say(&Session::warn),
                               .on_iteration = [&](const Iteration& iteration) { progress.show(iteration); },
                               .on_phase =
                                   [&](const std::string& phase, double /*seconds*/) {
                                     end_phase(phase);
                                     if (phase == "shard" && stops_on_signals) listen_for_interrupts();
                                   },
                               .should_stop = [&] { return stops_on_signals && stop_requested(); },
                               .on_row_lengths =
                                   [&](std::span<const Offset> users, std::span<const Offset> items) {
                                     report.user_lengths = count_by_octave(users);
                                     report.item_lengths = count_by_octave(items);
                                   }};
  guidance.k = report.k;
  // A model that is trained further keeps the job file that `tune` gave it.
  const std::filesystem::path job = destination.folder / kJobName;
  std::string job_text;
  on_first_rank(session.ranks(), [&] {
    if (destination.resume && std::filesystem::exists(job)) job_text = File::open(job).read_text();
  });
  Model model = train_into(session.context(), std::move(interactions), training, destination, observer,
                           std::move(guidance));
  stop_listening_for_interrupts();
  on_first_rank(session.ranks(), [&] {
    if (!job_text.empty() && !std::filesystem::exists(job)) replace_file(job, job_text);
  });
  return model;
}

Json TrainingCommand::conclude(Session& session, const Model& model) {
  Context& context = session.context();
  Json phases = Json::object();
  std::vector<std::string> texts;
  for (const auto& [phase, seconds] : report.phases) {
    phases[phase] = seconds;
    texts.push_back(phase + ' ' + duration_text(seconds));
  }
  // A resumed job that was already finished has saved nothing, and changes nothing.
  if (phases.contains("save")) {
    report.title = output;
    report.data = fmt::format("{}", fmt::join(data, ", "));
    report.device =
        fmt::format("{}; {} rank{}", context.description(), context.ranks(), context.ranks() == 1 ? "" : "s");
    on_first_rank(session.ranks(),
                  [&] { replace_file(destination.folder / kReportName, report.html(model)); });
    session.note(fmt::format("saved {} in {} ({}); see {}", output, duration_text(whole_.seconds()),
                             fmt::join(texts, ", "), (destination.folder / kReportName).string()));
  }

  const Iteration kept = model.history.empty() ? Iteration{} : model.kept();
  Json result{{"users", model.users.ids.size()},
              {"items", model.items.ids.size()},
              {"entries", model.data.entries},
              {"duplicates", model.data.duplicates},
              {"zeros", model.data.zeros},
              {"feedback", name_of(model.options.feedback.value())},
              {"ranks", context.ranks()},
              {"device", name_of(context.device())},
              {"iterations", model.history.size()},
              {"kept_iteration", kept.iteration},
              {"seconds_per_iteration", median_seconds(model.history)},
              {"loss", model.history.empty() ? Json() : Json(kept.loss)},
              {"capped_rows", kept.capped_rows},
              {"peak_device_bytes", context.backend().peak_bytes()},
              {"seconds", whole_.seconds()},
              {"phases", phases}};
  if (kept.validation && model.baseline) {
    result["validation"] = to_json(*kept.validation);
    result["validation"]["baseline"] = to_json(*model.baseline);
  }
  return result;
}

}  // namespace halfstep::cli
