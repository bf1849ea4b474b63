#include "halfstep/train.hpp"

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "job/resume.hpp"
#include "job/training.hpp"

namespace halfstep {

Model train(Context& context, Interactions data, const TrainOptions& options, const TrainObserver& observer,
            Guidance guidance) {
  const ThreadScope threads(context.threads());
  Training training(context, std::move(data), options, observer, std::move(guidance));
  training.finish([] {});
  return assemble(context.communicator(), std::move(training.part));
}

Model train_into(Context& context, Interactions data, const TrainOptions& options,
                 const Destination& destination, const TrainObserver& observer, Guidance guidance) {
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
    const std::string folder = checkpoints.save(training.part);
    if (stop)
      throw Agreed<Stopped>(
          fmt::format("stopped after iteration {}, saved as {}; --resume continues", done, folder));
  });
  save_parts(ranks, training.part, destination.folder,
             point.owns_destination ? IfExists::kReplace : destination.if_exists);
  training.end_phase("save");
  return without_arrays(std::move(training.part));
}

}  // namespace halfstep
