#include "job/report.hpp"

#include <fmt/format.h>

#include <bit>
#include <limits>

#include "job/html.hpp"

namespace halfstep {
namespace {

std::string metric_name(const Metrics& metrics, int k) {
  return metrics.rmse ? "RMSE" : fmt::format("NDCG@{}", k);
}
double metric_of(const Metrics& metrics) { return std::abs(metrics.merit()); }
std::string rounded(std::optional<double> number) { return number ? fmt::format("{:.4g}", *number) : "-"; }

/// Of users, items and popularity.
std::string powers_of(const TrainOptions& options) {
  if (!options.weighs_by_degree()) return "-";
  return fmt::format("{:.3g}, {:.3g}, {:.3g}", options.user_power, options.item_power,
                     options.popularity_power);
}

std::string describe_columns(const Features& features) {
  std::string text;
  for (const auto& [name, kind, size] : features.columns)
    text += fmt::format("{}{} ({}, {})", text.empty() ? "" : ", ", name, name_of(kind), size);
  return text;
}

std::string describe_run(const Report& report, const Model& model, Index users) {
  const TrainOptions& options = model.options;
  html::Cells rows{{"Data", report.data},
                   {"Users", std::to_string(users)},
                   {"Items", std::to_string(model.items.ids.size())},
                   {"Entries", std::to_string(model.data.entries)},
                   {"Feedback", name_of(options.feedback.value())},
                   {"Factors", std::to_string(options.factors)},
                   {"Regularization", rounded(options.regularization)},
                   {"Alpha", rounded(options.alpha)},
                   {"Iterations", std::to_string(model.history.size())},
                   {"Median iteration", duration_text(median_seconds(model.history))},
                   {"Device", report.device}};
  if (options.rating_scale) rows.insert(rows.end() - 4, {"Rating scale", rounded(options.rating_scale)});
  if (options.weighs_by_degree())
    rows.insert(rows.end() - 3, {"Powers", powers_of(options) + " (users, items, popularity)"});
  for (const auto& [name, side] :
       {std::pair("User features", &model.users), std::pair("Item features", &model.items)}) {
    if (side->features) rows.insert(rows.end() - 3, {name, describe_columns(*side->features)});
  }
  if (options.nonnegative) rows.insert(rows.end() - 3, {"Non-negative", "yes"});
  if (model.kept_iteration > 0)
    rows.insert(rows.end() - 2, {"Kept iteration", std::to_string(model.kept_iteration)});
  return html::section("run", "Run", html::table({}, rows));
}

/// `detail` may be null.
std::string compare(const Metrics& own, const Metrics& baseline, int k, const Evaluation* detail) {
  html::Cells rows;
  const auto add = [&](const std::string& name, std::optional<double> of_model,
                       std::optional<double> of_baseline, const std::string& interval = "") {
    rows.push_back({name, rounded(of_model), rounded(of_baseline)});
    if (!interval.empty()) rows.back().push_back(interval);
  };
  if (own.rmse) add("RMSE", own.rmse, baseline.rmse);
  if (own.mae) add("MAE", own.mae, baseline.mae);
  const Cutoff* cutoff = detail != nullptr ? &detail->at.at(0) : nullptr;
  for (const auto& [name, metric] : {std::pair("NDCG", &Metrics::ndcg),
                                     {"Recall", &Metrics::recall},
                                     {"Precision", &Metrics::precision},
                                     {"MAP", &Metrics::map},
                                     {"Hit rate", &Metrics::hit_rate}}) {
    add(fmt::format("{}@{}", name, k), own.*metric, baseline.*metric,
        cutoff != nullptr
            ? fmt::format("{:.3g} to {:.3g}", cutoff->interval.low.*metric, cutoff->interval.high.*metric)
            : "");
  }
  add(fmt::format("Coverage@{}", k), own.coverage, baseline.coverage);
  std::vector<std::string> header{"Metric", "Model", "Baseline"};
  std::string notes =
      html::paragraph(own.rmse ? "The baseline ranks by popularity, and predicts the mean rating."
                               : "The baseline ranks by popularity.");
  if (detail != nullptr) {
    header.emplace_back("95% interval");
    add("Novelty, in bits", cutoff->exposure.novelty, cutoff->baseline_exposure.novelty);
    add("Mean popularity", cutoff->exposure.mean_popularity, cutoff->baseline_exposure.mean_popularity);
    notes += html::paragraph(
        fmt::format("{} users. Rows of unknown users: {}; of unknown items: {}; that cannot be listed: {}.",
                    detail->users, detail->unknown_user_rows, detail->unknown_item_rows, detail->seen_rows));
  }
  return html::section("metrics", "Validation", html::table(header, rows) + notes);
}

std::string show_activity(const Evaluation& detail, int k) {
  if (detail.by_activity.size() < 2) return {};
  html::Cells rows;
  for (const ActivityGroup& group : detail.by_activity) {
    rows.push_back({fmt::format("{} to {}", group.least_entries, group.most_entries),
                    std::to_string(group.users), rounded(group.model.ndcg), rounded(group.baseline.ndcg)});
  }
  return html::section("activity", fmt::format("NDCG@{} by users' activity", k),
                       html::table({"Training entries", "Users", "Model", "Baseline"}, rows));
}

/// On the validation data, or else of the best trial on the part that the search held out.
std::string show_metrics(const TrainingResult& result, int k) {
  const std::optional<Evaluation>& detail =
      result.validation || !result.tuning ? result.validation : result.tuning->evaluation;
  if (detail) return compare(detail->model, detail->baseline, k, &*detail) + show_activity(*detail, k);
  const Model& model = result.model;
  if (model.history.empty() || !model.kept().validation || !model.baseline) return {};
  return compare(*model.kept().validation, *model.baseline, k, nullptr);
}

std::string plot_history(const Model& model, int k) {
  if (model.history.empty()) return {};
  std::vector<html::Point> losses;
  std::vector<html::Point> scores;
  for (const Iteration& iteration : model.history) {
    losses.push_back({iteration.iteration, iteration.loss});
    if (iteration.validation) scores.push_back({iteration.iteration, metric_of(*iteration.validation)});
  }
  std::string page = html::section("loss", "Loss", html::curve(losses, "iteration", {}));
  if (const std::optional<Metrics>& kept = model.kept().validation; kept && model.baseline) {
    page += html::section("curve", metric_name(*kept, k),
                          html::curve(scores, "iteration", metric_of(*model.baseline)));
  }
  return page;
}

std::string plot_trials(const Tuning& tuning, int k) {
  std::vector<html::Point> scores;
  html::Cells rows;
  for (const Trial& trial : tuning.trials) {
    const std::size_t place = scores.size();
    scores.push_back({static_cast<int>(place + 1), metric_of(trial.metrics)});
    rows.push_back({fmt::format("{}{}", place + 1,
                                place == tuning.best ? " (best)"
                                : trial.given_up     ? " (given up)"
                                                     : ""),
                    std::to_string(trial.options.factors), rounded(trial.options.regularization),
                    rounded(trial.options.alpha), powers_of(trial.options),
                    rounded(metric_of(trial.metrics))});
  }
  const std::string metric = metric_name(tuning.baseline, k);
  return html::section("search", metric + " of each trial",
                       html::curve(scores, "trial", metric_of(tuning.baseline))) +
         html::section("trials", "Trials",
                       html::table({"Trial", "Factors", "Regularization", "Alpha", "Powers", metric}, rows));
}

std::string plot_lengths(const char* id, const char* title, std::span<const Offset> counts) {
  while (!counts.empty() && counts.back() == 0) counts = counts.first(counts.size() - 1);
  std::vector<html::Bar> bars;
  for (Offset least = 1; const Offset count : counts) {
    if (count > 0 || !bars.empty())
      bars.push_back({least == 1 ? "1" : fmt::format("{} to {}", least, 2 * least - 1),
                      static_cast<double>(count), std::to_string(count)});
    least *= 2;
  }
  return html::section(id, title, html::bars(bars));
}

}  // namespace

std::vector<Offset> count_by_octave(std::span<const Offset> lengths) {
  std::vector<Offset> counts(std::numeric_limits<Index>::digits);
  for (const Offset length : lengths) {
    const std::size_t bits = std::bit_width(static_cast<std::uint64_t>(length));
    if (bits > 0) ++counts[bits - 1];
  }
  return counts;
}

std::string Report::html(const TrainingResult& result) const {
  const Model& model = result.model;
  std::string body;
  for (const std::string& warning : warnings) body += html::warning(warning);
  std::vector<html::Bar> times;
  times.reserve(result.phases.size());
  for (const auto& [phase, seconds] : result.phases)
    times.push_back({phase, seconds, duration_text(seconds)});
  return html::page("halfstep: " + title,
                    body + describe_run(*this, model, result.users) + show_metrics(result, k) +
                        (result.tuning ? plot_trials(*result.tuning, k) : "") + plot_history(model, k) +
                        html::section("phases", "Time by phase", html::bars(times)) +
                        plot_lengths("users", "Users, by their number of entries", user_lengths) +
                        plot_lengths("items", "Items, by their number of entries", item_lengths));
}

}  // namespace halfstep
