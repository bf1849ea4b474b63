// Whole jobs' results as JSON.

#include "halfstep/json.hpp"
#include "halfstep/training_job.hpp"
#include "model/evaluation_json.hpp"

namespace halfstep {
namespace {

using json::Json, json::write_metrics;

Json json_of(const NmfFigures& figures) {
  return {{"rows", figures.rows},
          {"columns", figures.columns},
          {"factors", figures.factors},
          {"iterations", figures.iterations},
          {"objective", figures.objective},
          {"stopped_by", name_of(figures.stopped_by)},
          {"seconds_per_iteration", figures.seconds_per_iteration}};
}

Json json_of(const PolarFigures& figures) {
  return {{"rows", figures.rows},
          {"columns", figures.columns},
          {"method", name_of(figures.report.method)},
          {"iterations", figures.report.iterations},
          {"residual", figures.report.residual},
          {"orthogonality", figures.report.orthogonality},
          {"seconds", figures.seconds}};
}

Json json_of(const SequenceFigures& figures) {
  return {{"users", figures.users},   {"items", figures.items},
          {"events", figures.events}, {"unknown_item_rows", figures.unknown_item_rows},
          {"epochs", figures.epochs}, {"kept_epoch", figures.kept_epoch},
          {"loss", figures.loss},     {"seconds_per_epoch", figures.seconds_per_epoch}};
}

Json json_of(const StageResult& result) {
  Json object = std::visit([](const auto& figures) { return json_of(figures); }, result.figures);
  object.update({{"input", result.input}, {"output", result.output}, {"rank", result.rank}});
  return object;
}

Json json_of(const Trial& trial) {
  const TrainOptions& options = trial.options;
  Json object{{"factors", options.factors},
              {"regularization", options.regularization.value()},
              {"alpha", options.alpha ? Json(*options.alpha) : Json()},
              {"rating_scale", options.rating_scale.value_or(1)},
              {"user_power", options.user_power},
              {"item_power", options.item_power},
              {"popularity_power", options.popularity_power},
              {"feature_regularization", options.feature_regularization},
              {"given_up", trial.given_up}};
  write_metrics(trial.metrics, object);
  object["seconds"] = trial.seconds;
  return object;
}

}  // namespace

std::string format_trial(const Trial& trial) { return json::text_of(json_of(trial)); }

std::string format_result(const StageResult& result) { return json::text_of(json_of(result)); }

std::string format_result(const TrainingResult& result) {
  const Model& model = result.model;
  const Iteration kept = model.history.empty() ? Iteration{} : model.kept();
  Json object{{"users", result.users},
              {"items", model.items.ids.size()},
              {"entries", model.data.entries},
              {"duplicates", model.data.duplicates},
              {"zeros", model.data.zeros},
              {"feedback", name_of(model.options.feedback.value())},
              {"ranks", result.ranks},
              {"device", name_of(result.device)},
              {"iterations", model.history.size()},
              {"kept_iteration", kept.iteration},
              {"seconds_per_iteration", median_seconds(model.history)},
              {"loss", model.history.empty() ? Json() : Json(kept.loss)},
              {"capped_rows", kept.capped_rows},
              {"peak_device_bytes", result.peak_device_bytes},
              {"placement", name_of(result.placement)},
              {"received_bytes_per_iteration", result.received_bytes_per_iteration},
              {"seconds", result.seconds}};
  if (model.preparation != Preparation()) json::each_dropped(model.dropped, json::Writer{object["dropped"]});
  for (const auto& [phase, seconds] : result.phases) object["phases"][phase] = seconds;
  if (kept.validation && model.baseline) {
    if (result.validation)
      object["validation"] = json::json_of(*result.validation, result.validation->at.at(0).k);
    write_metrics(*kept.validation, object["validation"]);
    write_metrics(*model.baseline, object["validation"]["baseline"]);
  }
  if (const std::optional<Tuning>& tuning = result.tuning) {
    for (const Trial& trial : tuning->trials) object["trials"].push_back(json_of(trial));
    object["best"] = json_of(tuning->trials[tuning->best]);
    write_metrics(tuning->baseline, object["baseline"]);
  }
  for (const auto& [rival, metric, of_model, of_rival, rows] : result.verdicts)
    object["must_beat"].push_back({{"rival", rival},
                                   {"metric", metric},
                                   {"of_model", of_model},
                                   {"of_rival", of_rival},
                                   {"rows", rows}});
  for (const auto& [name, results] : result.stages) {
    Json& list = object["stages"][name] = Json::array();
    for (const StageResult& one : results) list.push_back(json_of(one));
  }
  return json::text_of(object);
}

}  // namespace halfstep
