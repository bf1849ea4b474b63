#include <fmt/format.h>

#include <sstream>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/stop_signals.hpp"
#include "halfstep/error.hpp"
#include "halfstep/file_jobs.hpp"
#include "halfstep/json.hpp"
#include "halfstep/ranks.hpp"
#include "halfstep/training_job.hpp"

namespace halfstep::cli {
namespace {

/// A job, and the names of the stages that are to follow it.
template <class Job>
struct Staged {
  Job job{.data = in_files({})};
  std::vector<std::string> stage_names;

  OptionTable options(Session& session) {
    const Option stages{
        "stages", stage_names,
        "Any of nmf,polar,sequence, to run afterwards with the options of their tables in the job file",
        OptionGroup::kOtherModels};
    return joined({table_of(job), {stages}, session.training_options()});
  }
};

/// With the options of its table in the job file. The reading options there go on top of the job's own.
Stage configured_stage(const std::string& name, const Source& data, const JobFile& job_file) {
  Stage stage = stage_named(name);
  auto* sequence = std::get_if<SequenceJob>(&stage);
  if (sequence != nullptr) sequence->data = data;
  for (const Option& option : std::visit([](auto& job) { return table_of(job); }, stage))
    static_cast<void>(job_file.set(name, option));
  if (sequence != nullptr) sequence->data.paths = data.paths;
  return stage;
}

/// Completes the job, and opens its device.
template <class Job>
Context& prepare(Session& session, Staged<Job>& staged) try {
  Job& job = staged.job;
  job.validation = in_files(job.validation.paths, reading_for_held_out_rows(job.data.reading));
  agree_on_errors(session.ranks(), [&] {
    for (const std::string& names : staged.stage_names) {
      std::istringstream list(names);
      for (std::string name; std::getline(list, name, ',');) {
        if (std::ranges::none_of(job.stages, [&](const Stage& stage) { return name == name_of(stage); }))
          job.stages.push_back(configured_stage(name, job.data, session.job_file));
      }
    }
  });
  return session.context();
} catch (const Error& error) {
  if (session.speaks()) log_failure(staged.job.log, error);
  throw;
}

template <class Job>
void run(Session& session, Staged<Job>& staged, JobObserver observer) {
  listen_for_interrupts();
  observer.should_stop = stop_requested;
  Context& context = prepare(session, staged);
  Job& job = staged.job;
  job.seconds_before = session.seconds();
  print_json(session, Json::parse(format_result(run_job(context, std::move(job), observer))));
}

/// The trials are the result, unless that is JSON. But the model matters more than they do.
void show(Session& session, const std::string& line) try {
  session.json ? session.note(line) : session.print(line + '\n');
} catch (const Error&) {
  session.note(line);
}

void show(Session& session, const Trial& trial, int number) {
  const TrainOptions& options = trial.options;
  const bool implicit = options.feedback == Feedback::kImplicit;
  if (number == 1)
    show(session, fmt::format("trial  factors  regularization     alpha{}  validation",
                              implicit ? "   user   item  popularity" : ""));
  std::string remarks = trial.given_up ? ", given up" : "";
  if (options.feature_regularization != TrainOptions().feature_regularization)
    remarks += fmt::format(", feature regularization {:.4g}", options.feature_regularization);
  const std::string powers = fmt::format("{:>7.3g}{:>7.3g}{:>12.3g}", options.user_power, options.item_power,
                                         options.popularity_power);
  show(
      session,
      fmt::format("{:>5}  {:>7}{:>16.4g}{:>10}{}  {}  {}{}", number, options.factors,
                  options.regularization.value(), options.alpha ? fmt::format("{:.4g}", *options.alpha) : "-",
                  implicit ? powers : "", trial.metrics.summary(), duration_text(trial.seconds), remarks));
}

}  // namespace

Command train_command(Session& session) {
  const auto staged = std::make_shared<Staged<TrainingJob>>();
  const auto train = [staged, &session] { run(session, *staged, session.observer()); };
  return {"train", "Fit a model to ratings or other interactions", staged->options(session), train};
}

Command tune_command(Session& session) {
  const auto staged = std::make_shared<Staged<TuningJob>>();
  const auto tune = [staged, &session] {
    JobObserver observer = session.observer();
    observer.on_trial = [&](const Trial& trial, int number) { show(session, trial, number); };
    observer.on_tuning = [&](const Tuning& tuning) {
      show(session, fmt::format("The best is trial {}. The baseline has {}.", tuning.best + 1,
                                tuning.baseline.summary()));
    };
    run(session, *staged, std::move(observer));
  };
  return {"tune", "Search for good options, and train the best on all the data", staged->options(session),
          tune};
}

}  // namespace halfstep::cli
