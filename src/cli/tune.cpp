#include "halfstep/tune.hpp"

#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/training_command.hpp"
#include "comm/collectives.hpp"
#include "model/manifest.hpp"

namespace halfstep::cli {
namespace {

Json knobs_of(const TrainOptions& options) {
  return {{"factors", options.factors},
          {"regularization", options.regularization.value()},
          {"alpha", options.alpha ? Json(*options.alpha) : Json()}};
}

std::string describe(const Trial& trial) {
  const TrainOptions& options = trial.options;
  return fmt::format("{:>7}{:>16.4g}{:>10}  {}  {}", options.factors, options.regularization.value(),
                     options.alpha ? fmt::format("{:.4g}", *options.alpha) : "-", trial.metrics.summary(),
                     duration_text(trial.seconds));
}

class Tune final : public TrainingCommand {
 public:
  explicit Tune(Session& session)
      : TrainingCommand(
            "tune", "Search for good regularization, alpha and factors, and train the best on all the data") {
    add({{"--trials", &search_.trials, "The most models to try; the first has the options given"},
         {"--validation-fraction", &search_.validation_fraction,
          "The share of pairs that trials are scored on"},
         {"--max-factors", &search_.max_factors, "The most factors to try"}});
    add_shared_options(session);
  }

  void run(Session& session) override {
    Interactions interactions = read(session);
    end_phase("read");
    const Tuning& tuning = report.tuning.emplace(search(session, interactions));
    end_phase("search");
    const Trial& best = tuning.trials[tuning.best];
    show(session, fmt::format("The best is trial {}. The baseline has {}.", tuning.best + 1,
                              tuning.baseline.summary()));
    if (best.metrics.merit() < tuning.baseline.merit())
      session.warn(report.warnings.emplace_back("every trial loses to the baseline"));

    training = best.options;
    Json result = conclude(session, fit(session, std::move(interactions), {}));
    const std::filesystem::path job = destination.folder / kJobName;
    on_first_rank(session.ranks(), [&] { replace_file(job, job_file(session.reading)); });
    session.note(fmt::format("wrote the winning options to {}", job.string()));
    for (const Trial& trial : tuning.trials) {
      Json& row = result["trials"].emplace_back(knobs_of(trial.options));
      row.update(to_json(trial.metrics));
      row["seconds"] = trial.seconds;
    }
    result.update({{"best", result["trials"][tuning.best]}, {"baseline", to_json(tuning.baseline)}});
    if (session.json) print_json(session, result);
  }

 private:
  /// The trials are the result, unless that is JSON.
  static void show(Session& session, const std::string& line) {
    session.json ? session.note(line) : session.print(line + '\n');
  }

  Tuning search(Session& session, const Interactions& interactions) {
    search_.k = report.k;
    int number = 0;
    return tune(session.context(), interactions, training, search_, [&](const Trial& trial) {
      if (number == 0) show(session, "trial  factors  regularization     alpha  validation");
      show(session, fmt::format("{:>5}  {}", ++number, describe(trial)));
    });
  }

  /// TOML writes these kinds of value as JSON does.
  [[nodiscard]] std::string job_file(const ReadOptions& reading) const {
    Json keys{{"data", data}};
    keys.update(Json::parse(format_options(training)));
    keys.erase("bias");
    keys.update({{"no_bias", !training.bias},
                 {"user_column", reading.user_column},
                 {"item_column", reading.item_column},
                 {"value_column", reading.value_column},
                 {"time_column", reading.time_column},
                 {"separator", reading.separator},
                 {"skip_bad_rows", reading.skip_bad_rows}});
    if (reading.header) keys[*reading.header ? "header" : "no_header"] = true;
    if (reading.decimal_comma) keys[*reading.decimal_comma ? "decimal_comma" : "decimal_point"] = true;

    std::string text =
        "# The best options that `halfstep tune` found: halfstep train --config job.toml --output "
        "MODEL\n\n[train]\n";
    for (const auto& [key, value] : keys.items()) {
      if (value.is_null() || value == false || value == Json(std::string())) continue;
      std::string flag = key;
      std::ranges::replace(flag, '_', '-');
      text += fmt::format("{} = {}\n", flag, json_text(value));
    }
    return text;
  }

  TuneOptions search_;
};

}  // namespace

std::unique_ptr<Command> tune_command(Session& session) { return std::make_unique<Tune>(session); }

}  // namespace halfstep::cli
