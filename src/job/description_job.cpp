#include "data/time_units.hpp"
#include "halfstep/description.hpp"
#include "halfstep/json.hpp"
#include "job/intake.hpp"
#include "job/sources.hpp"
#include "model/json_fields.hpp"

namespace halfstep {
namespace {

using json::Json;

SideDescription describe_side(const Ids& ids, Array<Offset> lengths) {
  SideDescription side{ids.size()};
  for (const Index row : {0, ids.size() / 2, ids.size() - 1}) {
    if (side.samples.empty() || side.samples.back() != ids[row]) side.samples.emplace_back(ids[row]);
  }
  const auto middle = lengths.begin() + (std::ssize(lengths) - 1) / 2;
  std::ranges::nth_element(lengths, middle);
  side.shortest = std::ranges::min(lengths);
  side.median = *middle;
  side.longest = std::ranges::max(lengths);
  return side;
}

Json lengths_of(const SideDescription& side) {
  return {{"min", side.shortest}, {"median", side.median}, {"max", side.longest}};
}

}  // namespace

Description run_job(DescriptionJob job, const JobObserver& observer) {
  Description result;
  JobObserver listener = observer;
  listener.on_note = [&](const std::string& text) { result.notes.push_back(text); };
  listener.on_warning = [&](const std::string& text) { result.warnings.push_back(text); };
  ReadOptions& reading = job.data.reading;
  reading.times = reading.reads_times() || (!reading.time_column.empty() && reading.time_column != "none");
  Interactions data = take_whole(job.data, listener);

  Context context({.device = Device::kCpu});
  result.files = std::ssize(job.data.files_read);
  result.dropped = data.dropped;
  if (data.values != ValueKind::kNone) {
    const ValueSummary values = summarise_values(context.communicator(), data);
    result.values = {values.least, values.most};
  }
  if (!data.times.empty()) {
    const auto [first, last] = std::ranges::minmax(data.times);
    result.times = {time_text(first), time_text(last)};
  }
  TrainOptions options;
  if (data.preparation.weighs()) options.feedback = Feedback::kImplicit;
  if (data.preparation.weighs() && data.values == ValueKind::kRating)
    listener.on_warning("the values are ratings, which are weighed only with --feedback implicit");
  Intake intake =
      take_in(context, std::move(data), options, [](Offset /*rows*/, const TrainOptions& /*options*/) {});
  if (!options.feedback) listener.on_note(intake.notes.front());
  std::ranges::for_each(intake.warnings, listener.on_warning);
  result.rows = intake.rows;
  result.users = describe_side(intake.ratings.users, std::move(intake.ratings.user_counts));
  result.items = describe_side(intake.ratings.items, std::move(intake.ratings.item_counts));
  result.data = intake.ratings.summary;
  result.feedback = intake.options.feedback.value();
  return result;
}

std::string format_result(const Description& result) {
  Json object{{"files", result.files},
              {"rows", result.rows},
              {"users", result.users.count},
              {"items", result.items.count},
              {"entries", result.data.entries},
              {"duplicates", result.data.duplicates},
              {"zeros", result.data.zeros},
              {"feedback", name_of(result.feedback)},
              {"sample_users", result.users.samples},
              {"sample_items", result.items.samples},
              {"user_entries", lengths_of(result.users)},
              {"item_entries", lengths_of(result.items)},
              {"values", nullptr}};
  if (const auto& values = result.values)
    object["values"] = {
        {"min", values->first}, {"max", values->second}, {"mean_entry", result.data.mean_value}};
  if (const auto& times = result.times) object["times"] = {{"first", times->first}, {"last", times->second}};
  if (const DroppedRows& dropped = result.dropped;
      dropped.outside_window + dropped.weightless + dropped.rows_of_heavy_users + dropped.rows_of_light_ids >
      0)
    json::each_dropped(dropped, json::Writer{object["dropped"]});
  object["notes"] = result.notes;
  object["warnings"] = result.warnings;
  return json::text_of(object);
}

}  // namespace halfstep
