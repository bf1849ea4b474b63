#include <fmt/format.h>

#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "job/sources.hpp"
#include "job/tables/row_writer.hpp"

namespace halfstep {
namespace {

void drop_unknown(const Model& model, Interactions& pairs, const JobObserver& voice) {
  const std::vector<Index> users = pairs.users.rows_in(model.users.ids);
  const std::vector<Index> items = pairs.items.rows_in(model.items.ids);
  const auto dropped = std::erase_if(pairs.entries, [&](const Entry& entry) {
    return users.at(entry.user) < 0 || items.at(entry.item) < 0;
  });
  if (dropped > 0) voice.on_warning(fmt::format("skipped {} pairs with an id that the model lacks", dropped));
}

RowTable write_scores(PredictionJob& job, const JobObserver& voice) {
  const Model model = load_model(job.model);
  if (job.pairs.reading.value_column.empty()) job.pairs.reading.value_column = "none";
  Interactions pairs = take_whole(job.pairs, voice);
  if (job.skip_unknown) drop_unknown(model, pairs, voice);
  const Array<float> scores = predict(model, pairs);

  std::vector<Index> users;
  std::vector<Index> items;
  for (const Entry& entry : pairs.entries) {
    users.push_back(entry.user);
    items.push_back(entry.item);
  }
  std::vector<std::string> inputs = job.pairs.paths;
  inputs.push_back(job.model);
  RowWriter writer(job.output, {"user", "item", "score"}, inputs);
  writer.write(
      std::array<ColumnCells, 3>{IdCells{&pairs.users, users}, IdCells{&pairs.items, items}, scores});
  return writer.finish();
}

}  // namespace

RowTable run_job(Context& context, PredictionJob job, const JobObserver& observer) {
  const ThreadScope threads(context.threads());
  RowTable table;
  on_first_rank(context.communicator(), [&] { table = write_scores(job, observer); });
  return table;
}

}  // namespace halfstep
