// Scores of pairs, and what one score is made of. Rank 0 does these alone, on the CPU.

#include <cmath>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "job/sources.hpp"
#include "job/tables/row_writer.hpp"
#include "tables/records.hpp"

namespace halfstep {
namespace {

template <class Job, class Write>
RowTable answer_on_first(Context& context, Job& job, const JobObserver& observer, const Write& write) {
  const ThreadScope threads(context.threads());
  RowTable table;
  on_first_rank(context.communicator(), [&] {
    table =
        write(Recommender(job.model, {.device = Device::kCpu, .threads = context.threads()}), job, observer);
  });
  return table;
}

std::vector<std::string> inputs_of(const std::string& model, const Source& source) {
  std::vector<std::string> inputs = source.inputs();
  inputs.push_back(model);
  return inputs;
}

RowTable write_scores(const Recommender& model, PredictionJob& job, const JobObserver& voice) {
  if (job.skip_unknown && job.options.unknown == IfUnknownPair::kBaseline)
    refuse("--skip-unknown cannot go with --unknown baseline");
  if (job.skip_unknown) job.options.unknown = IfUnknownPair::kSkip;
  if (job.pairs.reading.value_column.empty()) job.pairs.reading.value_column = "none";
  const Interactions pairs = take_whole(job.pairs, voice);
  auto [scores, warnings] = model.predict(pairs, job.options);
  std::ranges::for_each(warnings, voice.on_warning);

  std::vector<Index> users;
  std::vector<Index> items;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (std::isnan(scores[i])) continue;
    users.push_back(pairs.entries[i].user);
    items.push_back(pairs.entries[i].item);
  }
  std::erase_if(scores, [](float score) { return std::isnan(score); });
  RowWriter writer(job.output, {"user", "item", "score"}, inputs_of(job.model, job.pairs));
  writer.write(
      std::array<ColumnCells, 3>{IdCells{&pairs.users, users}, IdCells{&pairs.items, items}, scores});
  return writer.finish();
}

RowTable write_explanation(const Recommender& model, ExplanationJob& job, const JobObserver& voice) {
  const std::string_view user = trimmed(job.user);
  const std::string_view item = trimmed(job.item);
  // Both can fail before the data is read.
  std::ignore = model.facts().items.ids.row_of(item, "item");
  RowWriter writer(job.output, {"user", "item", "because", "contribution"}, inputs_of(job.model, job.data));
  job.data.reading = reading_for_history(job.data.reading, model.facts());
  const Explanation explanation = model.explain(user, item, take_with_features(job.data, voice));
  std::ranges::for_each(explanation.warnings, voice.on_warning);
  const std::vector<Explanation::Part> parts = explanation.parts(job.top);
  voice.on_note(fmt::format("the score is {:.6g}; showing {} of the user's {} entries", explanation.score,
                            parts.size() - explanation.others.size(), explanation.entries.size()));

  const std::vector<std::string_view> users(parts.size(), user);
  const std::vector<std::string_view> items(parts.size(), item);
  std::vector<std::string_view> reasons;
  std::vector<float> contributions;
  for (const auto& [because, contribution] : parts) {
    reasons.emplace_back(because);
    contributions.push_back(static_cast<float>(contribution));
  }
  writer.write(std::array<ColumnCells, 4>{users, items, reasons, contributions});
  return writer.finish();
}

}  // namespace

RowTable run_job(Context& context, PredictionJob job, const JobObserver& observer) {
  return answer_on_first(context, job, observer, write_scores);
}

RowTable run_job(Context& context, ExplanationJob job, const JobObserver& observer) {
  return answer_on_first(context, job, observer, write_explanation);
}

}  // namespace halfstep
