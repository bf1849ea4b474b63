#include "halfstep/train.hpp"

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "io/paths.hpp"
#include "job/origins.hpp"
#include "job/resume.hpp"
#include "job/train_part.hpp"
#include "model/data_files.hpp"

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

Provenance provenance_of(const Context& context, const Guidance& guidance) {
  Provenance provenance = begin_provenance(context);
  add_model(provenance, "warm-start", "", guidance.warm_start);
  add_model(provenance, "align-to", "", guidance.align_to);
  return provenance;
}

/// Whether the model was rotated onto the one that the job names, if it names one.
bool is_aligned_as(const Model& saved, const Provenance& job) {
  return std::ranges::all_of(job.models, [&](const Provenance::Older& asked) {
    return asked.role != "align-to" || std::ranges::any_of(saved.provenance.models, [&](const auto& done) {
             return done.role == asked.role && done.path == asked.path;
           });
  });
}

/// Room may yet be made while the model is trained, so it is no refusal.
void warn_of_full_disk(Communicator& ranks, const Model& part, const std::filesystem::path& folder,
                       const TrainObserver& observer) {
  const auto bytes_of = [&](const Ids& ids) {
    return ids.lines().size() + sizeof(float) * part.options.factors * ids.size();
  };
  const std::size_t needed =
      sum_values(ranks, bytes_of(part.users.ids) + std::span(part.seen_items).size_bytes() +
                            std::span(part.seen_offsets).size_bytes()) +
      bytes_of(part.items.ids);
  // Where that cannot be told, it is the largest number.
  std::error_code unknown;
  const std::uintmax_t free =
      gather_values(ranks, std::filesystem::space(place_of(folder).parent_path(), unknown).available)[0];
  if (needed > free)
    observer.on_warning(fmt::format(
        "the model will take over {} bytes, and {} are free beside {}; make room before training ends",
        needed, free, folder.string()));
}

}  // namespace

Model train(Context& context, Interactions data, const TrainOptions& options, const TrainObserver& observer,
            Guidance guidance) {
  const ThreadScope threads(context.threads());
  const TrainObserver hearing = hearing_of_all_users(context.communicator(), observer);
  Provenance provenance = provenance_of(context, guidance);
  Training training(context, std::move(data), options, hearing, JobGuidance(std::move(guidance)));
  training.start();
  training.part.provenance = std::move(provenance);
  training.finish([] {});
  return assemble(context.communicator(), std::move(training.part));
}

Model train_into(Context& context, Interactions data, const TrainOptions& options,
                 const Destination& destination, const TrainObserver& observer, Guidance guidance) {
  const ThreadScope threads(context.threads());
  Communicator& ranks = context.communicator();
  Checkpoints checkpoints(ranks, destination);
  const JobHooks hooks{
      .provenance = [known = provenance_of(context, guidance)](const TrainOptions&) { return known; }};
  return assemble(
      ranks, train_part_into(context, std::move(data), options, checkpoints,
                             hearing_of_all_users(ranks, observer), JobGuidance(std::move(guidance)), hooks));
}

ModelPart train_part_into(Context& context, Interactions data, const TrainOptions& options,
                          Checkpoints& checkpoints, const TrainObserver& observer, JobGuidance guidance,
                          const JobHooks& hooks) {
  const ThreadScope threads(context.threads());
  Communicator& ranks = context.communicator();
  const Destination& destination = checkpoints.destination();
  const int patience = guidance.patience;
  guidance.further_models = std::max(guidance.further_models, destination.resume ? 1 : 0);
  Training training(context, std::move(data), options, observer, std::move(guidance));
  std::optional<HeadStart> head_start;
  const auto start_writing = [&] {
    warn_of_full_disk(ranks, training.part, destination.folder, observer);
    head_start.emplace(ranks, training.part, destination.folder);
  };
  // A job that resumes may turn out to have nothing to write.
  if (!destination.resume) start_writing();
  training.start();
  ResumePoint point = find_resume_point(ranks, training.part, options, patience, checkpoints, observer);
  if (point.model) training.keep_objective_of(*point.model);
  Provenance& provenance = training.part.provenance = hooks.provenance(training.part.options);

  // Paths may differ by rank, and the saved ones are rank 0's.
  if (point.finished &&
      any_rank(ranks, ranks.rank() == 0 && is_aligned_as(point.model.value(), provenance))) {
    observer.on_note(fmt::format("{} is already finished", destination.folder.string()));
    return without_arrays({std::move(point.model.value())});
  }
  if (point.model && point.owns_destination)
    add_model(provenance, "resume", destination.folder, &*point.model);
  if (point.model) training.continue_from(std::move(*point.model));

  if (destination.resume) start_writing();
  const auto save_checkpoint = [&] {
    return checkpoints.save(training.part, hooks.on_saving, &head_start.value()).string();
  };
  const auto between_iterations = [&] {
    const Offset done = std::ssize(training.part.history);
    const bool stop = any_rank(ranks, observer.should_stop());
    if (!stop && (destination.checkpoint_every == 0 || done % destination.checkpoint_every != 0)) return;
    training.collect();
    const std::string folder = save_checkpoint();
    if (stop)
      throw Agreed<Stopped>(
          fmt::format("stopped after iteration {}, saved as {}; --resume continues", done, folder));
  };
  training.finish(between_iterations, hooks.on_evaluation);
  // A model that could not be judged is not lost.
  const auto with_checkpoint = [&](const Error& error) {
    return fmt::format("{}. The model is saved as {}; --resume continues", error.what(), save_checkpoint());
  };
  try {
    hooks.approve(training.part);
  } catch (const Agreed<InputError>& error) {
    throw Agreed<InputError>(with_checkpoint(error));
  } catch (const Agreed<Error>& error) {
    throw Agreed<Error>(with_checkpoint(error));
  }
  save_parts(ranks, training.part, destination.folder,
             {.if_exists = point.owns_destination ? IfExists::kReplace : destination.if_exists,
              .keep_previous = destination.keep_previous,
              .head_start = &head_start.value(),
              .on_progress = hooks.on_saving});
  training.end_phase("save");
  return without_arrays(std::move(training.part));
}

}  // namespace halfstep
