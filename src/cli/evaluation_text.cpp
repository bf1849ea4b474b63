#include "cli/evaluation_text.hpp"

#include <fmt/format.h>

#include "cli/json.hpp"
#include "halfstep/json.hpp"

namespace halfstep::cli {
namespace {

/// A row for each metric of `under` at each k, and one for each error. cells_of(figures, name) follow its
/// name.
template <class CellsOf>
std::string metric_rows(const Json& at, const char* under, const CellsOf& cells_of) {
  std::string rows;
  bool first = true;
  for (const auto& cutoff : at.items()) {
    for (const auto& metric : cutoff.value().at(under).items()) {
      const std::string& name = metric.key();
      const bool ranked = name != "rmse" && name != "mae";
      if (ranked || first)
        rows += fmt::format("{:<20}{}\n", ranked ? name + '@' + cutoff.key() : name,
                            cells_of(cutoff.value(), name));
    }
    first = false;
  }
  return rows;
}

std::string interval_text(const Json& intervals, const std::string& name) {
  if (!intervals.contains(name) || intervals.at(name).at(0).is_null()) return {};
  const Json& ends = intervals.at(name);
  return fmt::format("   {:.4f} to {:.4f}", ends.at(0).get<double>(), ends.at(1).get<double>());
}

std::string metric_table(const Json& at) {
  return fmt::format("{:<20}{:>11} {:>11}   95% interval\n", "metric", "model", "baseline") +
         metric_rows(at, "baseline", [](const Json& figures, const std::string& name) {
           return fmt::format("{:>11.4f} {:>11.4f}{}", figures.at(name).get<double>(),
                              figures.at("baseline").at(name).get<double>(),
                              interval_text(figures.at("interval"), name));
         });
}

std::string comparison_table(const Json& figures, const std::string& other) {
  return fmt::format("\nAgainst {}, on the {} users and the rows that both can be scored on:\n", other,
                     figures.at("compared_users").get<Index>()) +
         fmt::format("{:<20}{:>11} {:>11}   95% interval\n", "metric", "other", "difference") +
         metric_rows(figures.at("at"), "difference", [](const Json& at, const std::string& name) {
           return fmt::format("{:>11.4f} {:>+11.4f}{}", at.at("against").at(name).get<double>(),
                              at.at("difference").at(name).get<double>(),
                              interval_text(at.at("difference_interval"), name));
         });
}

std::string activity_table(const Evaluation& result, int k) {
  if (result.by_activity.size() < 2) return {};
  std::string table = fmt::format("\n{:<20}{:>11} {:>11} {:>11}\n", "training entries",
                                  fmt::format("ndcg@{}", k), "baseline", "users");
  for (const ActivityGroup& group : result.by_activity) {
    table += fmt::format("{:<20}{:>11.4f} {:>11.4f} {:>11}\n",
                         fmt::format("{} to {}", group.least_entries, group.most_entries), group.model.ndcg,
                         group.baseline.ndcg, group.users);
  }
  return table;
}

}  // namespace

std::string evaluation_text(const Evaluation& result, const EvaluationJob& job) {
  if (result.at.empty()) return {};  // only rank 0 is sure to have the figures
  const Json figures = Json::parse(format_evaluation(result, job.k));
  return metric_table(figures.at("at")) + activity_table(result, job.k) +
         (job.against.empty() ? "" : comparison_table(figures, job.against)) +
         fmt::format(
             "\n{} users. Test rows of unknown users: {}{}; of unknown items: {}; that cannot be listed: "
             "{}.\n"
             "The baseline ranks by popularity{}.\n",
             result.users, result.unknown_user_rows,
             job.unknown == UnknownUsers::kPopular ? ", scored by popularity" : "", result.unknown_item_rows,
             result.seen_rows, result.model.rmse ? " and predicts the mean rating" : "");
}

}  // namespace halfstep::cli
