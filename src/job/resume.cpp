#include "job/resume.hpp"

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "job/training.hpp"
#include "model/manifest.hpp"

namespace halfstep {
namespace {

/// What keeps `job` from continuing `saved`, or nothing.
/// How rows are solved, and how often, is free to change.
std::string difference(const Model& saved, const Model& job) {
  const TrainOptions& was = saved.options;
  const TrainOptions& now = job.options;
  std::string changes;
  const auto compare = [&](const char* what, const auto& before, const auto& after) {
    const std::string old_text = fmt::format("{}", before);
    const std::string new_text = fmt::format("{}", after);
    if (old_text != new_text)
      changes +=
          fmt::format("{}{} was {} and is now {}", changes.empty() ? "" : "; ", what, old_text, new_text);
  };
  if (saved.kind() != ModelKind::kAls) return fmt::format("it is a model of kind {}", name_of(saved.kind()));
  compare("--feedback", name_of(was.feedback.value()), name_of(now.feedback.value()));
  if (!changes.empty()) return changes;
  compare("--factors", was.factors, now.factors);
  compare("--regularization", was.regularization.value(), now.regularization.value());
  compare("--ridge", name_of(was.ridge), name_of(now.ridge));
  compare("--confidence", name_of(was.confidence), name_of(now.confidence));
  compare("--no-bias", !was.bias, !now.bias);
  compare("--duplicates", name_of(was.duplicates.value()), name_of(now.duplicates.value()));
  compare("--seed", was.seed, now.seed);
  if (!changes.empty()) return changes;
  if (saved.data.fingerprint != job.data.fingerprint) {
    return fmt::format("the data has changed: it had {} entries and has {}, with another fingerprint",
                       saved.data.entries, job.data.entries);
  }
  // The default alpha is a sum, whose last digits depend on the number of ranks.
  if (was.alpha && std::abs(*was.alpha / now.alpha.value() - 1) > 1e-9)
    compare("--alpha", *was.alpha, *now.alpha);
  return changes;
}

}  // namespace

ResumePoint find_resume_point(Communicator& ranks, const Model& job, int patience,
                              const Destination& destination, Checkpoints& checkpoints,
                              const TrainObserver& observer) {
  ResumePoint point;
  const auto refuse_together = [&](const std::string& from, const std::string& reason) {
    collectively(ranks, [&] { refuse("cannot resume from {}: {}", from, reason); });
  };
  if (any_rank(ranks, ranks.rank() == 0 && std::filesystem::exists(destination.folder / kManifestName))) {
    std::string obstacle;
    try {
      point.model = load_on_every_rank(ranks, destination.folder);
      obstacle = difference(*point.model, job);
    } catch (const InputError& error) {
      obstacle = error.what();
    }
    point.owns_destination = obstacle.empty();
    if (!point.owns_destination) point.model.reset();
    if (!point.owns_destination && destination.if_exists == IfExists::kRefuse)
      refuse_together(destination.folder, obstacle);
    point.finished = point.model && is_finished(*point.model, job.options.iterations, patience);
    if (point.finished) return point;
  }

  if (std::optional<Model> saved = checkpoints.load_newest(observer.on_warning)) {
    if (const std::string obstacle = difference(*saved, job); !obstacle.empty())
      refuse_together("the checkpoint", obstacle);
    if (std::ssize(saved->history) > job.options.iterations) {
      refuse_together("the checkpoint",
                      fmt::format("it has {} iterations, more than --iterations", saved->history.size()));
    }
    if (!point.model || saved->history.size() > point.model->history.size()) point.model = std::move(saved);
  }
  return point;
}

}  // namespace halfstep
