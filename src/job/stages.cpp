#include "job/stages.hpp"

#include <set>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "io/paths.hpp"
#include "model/manifest.hpp"
#include "model/results.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

/// In the order of Stage's alternatives.
constexpr std::array kStageNames{"nmf", "polar", "sequence"};

OutputFolder& output_of(Stage& stage) {
  return std::visit([](auto& job) -> OutputFolder& { return job.output; }, stage);
}

/// Checks a stage's options, and gives it the inputs that are files.
struct Prepare {
  const fs::path& model;
  const Source& data;

  void operator()(NmfJob& job) const { validate(job.options); }

  void operator()(PolarJob& job) const {
    if (job.matrices.empty()) job.matrices = {model / "user_factors.npy", model / "item_factors.npy"};
  }

  void operator()(SequenceJob& job) const {
    validate(job.options);
    job.model = model;
    if (job.data.empty()) job.data = data;
    for (const std::string& path : job.data.paths) {
      if (fs::is_other(path)) refuse("it reads the data again, so {} must be a file or a folder", path);
    }
    const std::optional<Interactions>& rows = job.data.rows;
    if (rows && !job.options.file_order && rows->times.size() != rows->entries.size())
      refuse("it needs the time of each event, or --file-order");
  }
};

}  // namespace

const char* name_of(const Stage& stage) { return kStageNames.at(stage.index()); }

Stage stage_named(std::string_view name) {
  for (const Stage& stage : std::array<Stage, kStageNames.size()>{NmfJob(), PolarJob(), SequenceJob()}) {
    if (name == name_of(stage)) return stage;
  }
  refuse("--stages takes nmf, polar and sequence, not {}", shown(name));
}

Stages::Stages(Context& context, std::vector<Stage> stages, const Source& data,
               const Destination& destination)
    : context_(context), stages_(std::move(stages)), model_(destination.folder) {
  Communicator& ranks = context.communicator();
  // A job that resumes from its saved model may replace what its stages left. A fresh one may not.
  const bool resumes = any_rank(ranks, destination.resume && fs::exists(model_ / kManifestName));
  std::set<std::size_t> kinds;
  for (Stage& stage : stages_) {
    collectively(ranks, [&] {
      if (!kinds.insert(stage.index()).second) refuse("the {} stage is given twice", name_of(stage));
      try {
        std::visit(Prepare{model_, data}, stage);
      } catch (const InputError& error) {
        refuse("in the {} stage: {}", name_of(stage), error.what());
      }
    });
    OutputFolder& output = output_of(stage);
    if (output.path.empty()) output.path = beside_folder(model_, fmt::format(".{}", name_of(stage)));
    if (resumes || destination.if_exists == IfExists::kReplace) output.if_exists = IfExists::kReplace;
    on_first_rank(ranks, [&] { check_place(stage, data); });
  }
}

void Stages::check_place(Stage& stage, const Source& data) const {
  const auto& [place, if_exists] = output_of(stage);
  check_outside(place, data.paths);
  if (lies_within(place, model_))
    refuse("the output of the {} stage must lie outside the model's folder", name_of(stage));
  if (if_exists == IfExists::kRefuse && fs::exists(place) && !fs::is_empty(place))
    refuse("{}, the output of the {} stage, is already there; --overwrite replaces it", place,
           name_of(stage));
  check_results_destination(fs::path(place) / ".trial", IfExists::kRefuse);
}

void Stages::keep(const Interactions& share) {
  for (Stage& stage : stages_) {
    if (auto* job = std::get_if<NmfJob>(&stage)) job->matrices = in_memory(share);
  }
}

void Stages::run(const JobObserver& observer, TrainingResult& result) && {
  for (Stage& stage : stages_) {
    const char* name = name_of(stage);
    result.stages.emplace_back(name, run_once(std::move(stage), observer));
  }
}

std::vector<StageResult> Stages::run_once(Stage stage, const JobObserver& observer) const {
  Communicator& ranks = context_.communicator();
  // The stamp is a copy of the model's manifest, and is written last.
  const fs::path stamp = fs::path(output_of(stage).path) / kStampName;
  std::string manifest;
  bool done = false;
  on_first_rank(ranks, [&] {
    manifest = File::open(model_ / kManifestName).read_text();
    done = fs::exists(stamp) && File::open(stamp).read_text() == manifest;
  });
  if (any_rank(ranks, done)) return {};
  if (any_rank(ranks, observer.should_stop()))
    throw Agreed<Stopped>(fmt::format("stopped before the {} stage; --resume continues", name_of(stage)));
  std::vector<StageResult> results =
      std::visit([&](auto& job) { return run_job(context_, std::move(job), observer); }, stage);
  on_first_rank(ranks, [&] { replace_file(stamp, manifest); });
  return results;
}

}  // namespace halfstep
