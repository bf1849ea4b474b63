#include "model/evaluation_json.hpp"

#include <string>

#include "halfstep/json.hpp"

namespace halfstep {
namespace json {
namespace {

/// Coverage is of all lists together, so neither a group of users nor an interval has one.
Json means_of(const Metrics& metrics) {
  Json object;
  write_metrics(metrics, object);
  object.erase("coverage");
  return object;
}

Json json_of(const Interval& interval) {
  Json object = means_of(interval.low);
  const Json high = means_of(interval.high);
  for (const auto& end : high.items()) object[end.key()] = Json::array({object[end.key()], end.value()});
  return object;
}

Json json_of(const Metrics& metrics, const Exposure& exposure) {
  Json object;
  write_metrics(metrics, object);
  object.update({{"novelty", exposure.novelty}, {"mean_popularity", exposure.mean_popularity}});
  return object;
}

Json json_of(const Cutoff& cutoff) {
  Json object = json_of(cutoff.model, cutoff.exposure);
  object["baseline"] = json_of(cutoff.baseline, cutoff.baseline_exposure);
  object["interval"] = json_of(cutoff.interval);
  if (const std::optional<Comparison>& comparison = cutoff.comparison) {
    object["compared_users"] = comparison->users;
    write_metrics(comparison->other, object["against"]);
    write_metrics(comparison->difference, object["difference"]);
    object["difference_interval"] = json_of(comparison->interval);
  }
  return object;
}

Json json_of(const ActivityGroup& group) {
  Json object{
      {"least_entries", group.least_entries}, {"most_entries", group.most_entries}, {"users", group.users}};
  object.update(means_of(group.model));
  object["baseline"] = means_of(group.baseline);
  return object;
}

}  // namespace

Json json_of(const Evaluation& result, int k) {
  Json object;
  write_metrics(result.model, object);
  object.update({{"k", k},
                 {"users", result.users},
                 {"unknown_user_rows", result.unknown_user_rows},
                 {"unknown_item_rows", result.unknown_item_rows},
                 {"seen_rows", result.seen_rows},
                 {"ruled_out_rows", result.ruled_out_rows},
                 {"unwanted_rows", result.unwanted_rows}});
  write_metrics(result.baseline, object["baseline"]);
  if (result.at.empty()) return object;
  object.update(json_of(result.at[0]));
  object["by_activity"] = Json::array();
  for (const ActivityGroup& group : result.by_activity) object["by_activity"].push_back(json_of(group));
  for (const Cutoff& cutoff : result.at) object["at"][std::to_string(cutoff.k)] = json_of(cutoff);
  return object;
}

}  // namespace json

std::string format_evaluation(const Evaluation& result, int k) { return json::json_of(result, k).dump(); }

}  // namespace halfstep
