#include "comm/collectives.hpp"
#include "halfstep/sequence.hpp"
#include "io/paths.hpp"
#include "job/origins.hpp"
#include "job/sources.hpp"
#include "job/tasks.hpp"
#include "model/provenance.hpp"
#include "sequence/sequence_memory.hpp"

namespace halfstep {
namespace {

SequenceFigures learn(Context& context, SequenceJob& job, const JobObserver& voice) {
  check_outside(job.output.path, job.data.paths);
  check_model_destination(job.output.path, job.output.if_exists);
  Provenance provenance = begin_provenance(context);
  const Model base = load_model(job.model);
  check_sequence_room(context, base, job.options);
  job.data.reading.times = !job.options.file_order;
  const Interactions events = take_whole(job.data, voice);
  const auto on_epoch = [&](const Iteration& epoch) {
    voice.on_step();
    voice.on_iteration(epoch, job.options.epochs);
  };
  add_files(provenance, "data", job.data);
  add_model(provenance, "model", job.model, &base);
  provenance.job = job_file_text("sequence", table_of(job));
  Model model = train_sequence(context, base, events, job.options,
                               {.on_note = voice.on_note,
                                .on_warning = voice.on_warning,
                                .on_iteration = on_epoch,
                                .should_stop = voice.should_stop});
  model.provenance = std::move(provenance);
  save_model(model, job.output.path, job.output.if_exists);
  const Offset used = model.data.entries + model.data.duplicates;
  return {.users = model.users.ids.size(),
          .items = model.items.ids.size(),
          .events = used,
          .unknown_item_rows = std::ssize(events.entries) - used,
          .epochs = static_cast<int>(model.history.size()),
          .kept_epoch = model.kept_iteration,
          .loss = model.kept().loss,
          .seconds_per_epoch = median_seconds(model.history)};
}

}  // namespace

std::vector<StageResult> run_job(Context& context, SequenceJob job, const JobObserver& observer) {
  Communicator& ranks = context.communicator();
  collectively(ranks, [&] { validate(job.options); });
  if (job.data.rows) job.data.rows = gathered_on_first(ranks, std::move(*job.data.rows));
  return deal(context, {{job.model, job.output.path}}, job.output.if_exists, observer,
              [&](const Task& /*task*/, const JobObserver& voice) { return learn(context, job, voice); });
}

}  // namespace halfstep
