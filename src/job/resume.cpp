#include "job/resume.hpp"

#include "als/rating_scale.hpp"
#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "halfstep/option_tables.hpp"
#include "job/training.hpp"
#include "model/manifest.hpp"
#include "model/model_place.hpp"
#include "model/model_share.hpp"

namespace halfstep {
namespace {

bool differ(const Option& was, const Option& now) {
  const OptionValue before = was.field.get();
  const OptionValue after = now.field.get();
  if (was.traits.on_resume == OnResume::kFollowsData && std::holds_alternative<double>(before) &&
      std::holds_alternative<double>(after))
    return std::abs(std::get<double>(before) / std::get<double>(after) - 1) > 1e-9;
  return before != after;
}

/// In words, for the options that follow one rule.
template <class Options = TrainOptions>
std::string changes(Options saved, Options job, OnResume rule) {
  const OptionTable was = table_of(saved);
  const OptionTable now = table_of(job);
  const auto text_of = [](const Option& option) { return option.text().empty() ? "unset" : option.text(); };
  std::string text;
  for (std::size_t line = 0; line < was.size(); ++line) {
    if (was[line].traits.on_resume != rule || !differ(was[line], now[line])) continue;
    text += fmt::format("{}{} was {} and is now {}", text.empty() ? "" : "; ", was[line].flag(),
                        text_of(was[line]), text_of(now[line]));
  }
  return text;
}

/// What keeps `job` from continuing `saved`, or nothing. A cause is named before what follows from it.
std::string difference(const Model& saved, const Model& job, const TrainOptions& given) {
  if (saved.kind() != ModelKind::kAls) return fmt::format("it is a model of kind {}", name_of(saved.kind()));
  if (const auto was = saved.options.feedback; was != job.options.feedback) {
    const std::string text =
        changes({.feedback = was}, {.feedback = job.options.feedback}, OnResume::kMustMatch);
    return was && !given.feedback
               ? fmt::format("{}; pass --feedback {} to go on as before", text, name_of(*was))
               : text;
  }
  if (std::string text = changes(saved.options, job.options, OnResume::kMustMatch); !text.empty())
    return text;
  if (saved.data.fingerprint != job.data.fingerprint) {
    if (std::string text = changes(saved.preparation, job.preparation, OnResume::kMustMatch); !text.empty())
      return text;
    return fmt::format("the data has changed: it had {} entries and has {}, with another fingerprint",
                       saved.data.entries, job.data.entries);
  }
  const auto fingerprint = [](const Side& side) {
    return side.features ? std::optional(side.features->fingerprint) : std::nullopt;
  };
  if (fingerprint(saved.users) != fingerprint(job.users)) return "the user features have changed";
  if (fingerprint(saved.items) != fingerprint(job.items)) return "the item features have changed";
  TrainOptions options = job.options;
  // The defaults of release 0.1.0 are those of a rating scale of 1, whatever the ratings.
  if (options.rating_scale && follows_ratings(given) && !saved.options.rating_scale &&
      saved.options.regularization == kExplicitRegularization) {
    options.rating_scale.reset();
    options.regularization = kExplicitRegularization;
  }
  return changes(saved.options, options, OnResume::kFollowsData);
}

ResumePoint look_at_destination(Communicator& ranks, const Model& job, const TrainOptions& given,
                                const Destination& destination, const TrainObserver& observer) {
  const std::string folder = destination.folder;
  ResumePoint point;
  bool described = false;
  collectively(ranks, [&] {
    described = std::filesystem::exists(destination.folder / kManifestName);
    point.owns_destination = ranks.rank() == 0 && is_half_removed(folder);
  });
  point.owns_destination = any_rank(ranks, point.owns_destination);
  if (!any_rank(ranks, ranks.rank() == 0 && described)) return point;

  const bool may_replace = destination.if_exists == IfExists::kReplace;
  // Hosts that share no files can never resume from it, and may still replace it.
  const bool unshared = any_rank(ranks, !described);
  std::string obstacle;
  try {
    point.model = load_share(ranks, folder, SeenItems::kVerify);
    obstacle = difference(*point.model, job, given);
  } catch (const InputError& error) {
    obstacle = error.what();
    if (!may_replace || !(unshared || dynamic_cast<const Damaged*>(&error) != nullptr))
      throw Agreed<InputError>(fmt::format("cannot resume from {}: {}", folder, obstacle));
    observer.on_warning(fmt::format("not resuming from {}: {}", folder, obstacle));
  }
  if (obstacle.empty()) return {std::move(point.model), true};
  if (may_replace) return {};
  throw Agreed<InputError>(fmt::format("cannot resume from {}: {}", folder, obstacle));
}

}  // namespace

ResumePoint find_resume_point(Communicator& ranks, const Model& job, const TrainOptions& given, int patience,
                              Checkpoints& checkpoints, const TrainObserver& observer) {
  const Destination& destination = checkpoints.destination();
  const bool may_replace = destination.if_exists == IfExists::kReplace;
  if (!destination.resume) {
    if (may_replace) checkpoints.clear();
    return {};
  }
  ResumePoint point = look_at_destination(ranks, job, given, destination, observer);
  point.finished = point.model && is_finished(*point.model, job.options.iterations, patience);
  if (point.finished) {
    TrainOptions saved = point.model.value().options;
    saved.precision = job.options.precision;  // it follows the device
    if (const std::string ignored = changes(saved, job.options, OnResume::kMayChange); !ignored.empty())
      observer.on_warning(fmt::format(
          "a finished model is not trained again, although {}; leave out --resume for that", ignored));
    return point;
  }

  std::optional<Model> saved = checkpoints.load_newest(observer.on_warning);
  if (!saved) return point;
  std::string obstacle = difference(*saved, job, given);
  if (obstacle.empty() && std::ssize(saved->history) > job.options.iterations)
    obstacle = fmt::format("it has {} iterations, more than --iterations", saved->history.size());
  if (obstacle.empty()) {
    if (!point.model || saved->history.size() > point.model->history.size()) point.model = std::move(saved);
    return point;
  }
  if (!may_replace) throw Agreed<InputError>("cannot resume from the checkpoint: " + obstacle);
  observer.on_note("removing the checkpoints of an earlier job: " + obstacle);
  checkpoints.clear();
  return point;
}

}  // namespace halfstep
