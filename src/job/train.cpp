#include "halfstep/train.hpp"

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "job/resume.hpp"
#include "job/training.hpp"

namespace halfstep {
namespace {

/// Training tells of a run of the users' row lengths, and the public observer is promised all.
TrainObserver hearing_of_all_users(Communicator& ranks, const TrainObserver& observer) {
  return {.on_note = std::cref(observer.on_note),
          .on_warning = std::cref(observer.on_warning),
          .on_iteration = std::cref(observer.on_iteration),
          .on_phase = std::cref(observer.on_phase),
          .should_stop = std::cref(observer.should_stop),
          .on_row_lengths =
              [&](std::span<const Offset> run, std::span<const Offset> items) {
                observer.on_row_lengths(concatenate_on_all(ranks, Array<Offset>(run.begin(), run.end())),
                                        items);
              },
          .on_placement = std::cref(observer.on_placement)};
}

}  // namespace

Model train(Context& context, Interactions data, const TrainOptions& options, const TrainObserver& observer,
            Guidance guidance) {
  const ThreadScope threads(context.threads());
  const TrainObserver hearing = hearing_of_all_users(context.communicator(), observer);
  Training training(context, std::move(data), options, hearing, JobGuidance(std::move(guidance)));
  training.finish([] {});
  return assemble(context.communicator(), std::move(training.part));
}

Model train_into(Context& context, Interactions data, const TrainOptions& options,
                 const Destination& destination, const TrainObserver& observer, Guidance guidance) {
  const ThreadScope threads(context.threads());
  Communicator& ranks = context.communicator();
  return assemble(ranks,
                  train_part_into(context, std::move(data), options, destination,
                                  hearing_of_all_users(ranks, observer), JobGuidance(std::move(guidance))));
}

ModelPart train_part_into(Context& context, Interactions data, const TrainOptions& options,
                          const Destination& destination, const TrainObserver& observer, JobGuidance guidance,
                          const OnProgress& on_saving) {
  const ThreadScope threads(context.threads());
  Communicator& ranks = context.communicator();
  Checkpoints checkpoints(ranks, destination);
  const int patience = guidance.patience;
  Training training(context, std::move(data), options, observer, std::move(guidance));

  ResumePoint point = destination.resume ? find_resume_point(ranks, training.part, patience, destination,
                                                             checkpoints, observer)
                                         : ResumePoint();
  if (point.finished) {
    observer.on_note(fmt::format("{} is already finished", destination.folder.string()));
    return without_arrays({std::move(point.model.value())});
  }
  if (point.model) training.continue_from(std::move(*point.model));

  training.finish([&] {
    const Offset done = std::ssize(training.part.history);
    const bool stop = any_rank(ranks, observer.should_stop());
    if (!stop && (destination.checkpoint_every == 0 || done % destination.checkpoint_every != 0)) return;
    training.collect();
    const std::string folder = checkpoints.save(training.part, on_saving);
    if (stop)
      throw Agreed<Stopped>(
          fmt::format("stopped after iteration {}, saved as {}; --resume continues", done, folder));
  });
  save_parts(ranks, training.part, destination.folder,
             {.if_exists = point.owns_destination ? IfExists::kReplace : destination.if_exists,
              .on_progress = on_saving});
  training.end_phase("save");
  return without_arrays(std::move(training.part));
}

}  // namespace halfstep
