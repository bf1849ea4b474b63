#include "job/stages.hpp"

#include <set>
#include <sstream>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/stopwatch.hpp"
#include "comm/collectives.hpp"
#include "data/ratings.hpp"
#include "halfstep/matrix_files.hpp"
#include "io/claim.hpp"
#include "io/output.hpp"
#include "io/paths.hpp"
#include "job/sources.hpp"
#include "job/voice.hpp"
#include "model/manifest.hpp"
#include "model/provenance.hpp"
#include "model/results.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

/// In the order of Stage's alternatives.
constexpr std::array kStageNames{"nmf", "polar", "sequence"};

OutputFolder& output_of(Stage& stage) {
  return std::visit([](auto& job) -> OutputFolder& { return job.output; }, stage);
}

/// Hidden names do not count: a killed job may have left some.
bool holds_anything(const fs::path& place) {
  if (!fs::is_directory(place)) return fs::exists(place);
  return std::ranges::any_of(fs::directory_iterator(place), [](const fs::directory_entry& entry) {
    return !entry.path().filename().string().starts_with('.');
  });
}

/// NMF adds up or averages a pair's values, so a return may cancel a purchase.
void check_not_negative(Context& context, const Interactions& share) {
  Communicator& ranks = context.communicator();
  if (!any_rank(ranks,
                std::ranges::any_of(share.entries, [](const Entry& entry) { return entry.value < 0; })))
    return;
  const ThreadScope threads(context.threads());
  Interactions copy = share;
  deal_users(ranks, copy);
  const Ratings merged = merge_ratings(context, std::move(copy), {Duplicates::kSum});
  if (any_rank(ranks, std::ranges::any_of(merged.own.values, [](float value) { return value < 0; })))
    throw Agreed<InputError>(
        "in the nmf stage: NMF needs numbers that are not negative, and the data has some that are");
}

/// The sizes and names of the files below it, one a line, as this rank sees them.
std::string listing_of(const fs::path& output) {
  std::string lines;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(output)) {
    const std::string name = '/' + entry.path().lexically_relative(output).string();
    if (entry.is_regular_file() && name.find("/.") == std::string::npos)
      lines += fmt::format("{} {}\n", entry.file_size(), name);
  }
  return lines;
}

bool stamp_holds(const fs::path& output, const std::string& head) {
  if (!fs::exists(output / kStampName)) return false;
  const std::string text = File::open(output / kStampName).read_text();
  if (!text.starts_with(head)) return false;
  const std::string now = '\n' + listing_of(output);
  std::istringstream lines(text.substr(head.size()));
  for (std::string line; std::getline(lines, line);) {
    if (now.find('\n' + line + '\n') == std::string::npos) return false;
  }
  return true;
}

/// Checks a stage's options, and gives it the inputs that are files.
struct Prepare {
  const Communicator& ranks;
  const fs::path& model;
  const Source& data;
  /// The model's folder, and the outputs of the stages before.
  const std::vector<fs::path>& written;

  static void check_matrix(const std::string& path) {
    if (path.empty() || inspect_matrix(path)) return;
    static_cast<void>(File::open(path));
    refuse("{} is neither a .npy file nor Matrix Market", path);
  }

  void operator()(NmfJob& job) const {
    validate(job.options);
    check_matrix(job.start_w);
    check_matrix(job.start_h);
  }

  void operator()(PolarJob& job) const {
    check_ranges_of(job.options);
    if (job.matrices.empty()) job.matrices = {model / "user_factors.npy", model / "item_factors.npy"};
    // As they are dealt out. Those in a folder that the job has yet to write cannot be checked.
    for (std::size_t i = ranks.rank(); i < job.matrices.size(); i += ranks.size()) {
      const auto has_it = [&](const fs::path& folder) { return lies_within(job.matrices[i], folder); };
      if (std::ranges::none_of(written, has_it)) check_matrix(job.matrices[i]);
    }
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
  bool resumes = false;
  on_first_rank(ranks, [&] { resumes = destination.resume && fs::exists(model_) && !fs::is_empty(model_); });
  resumes = any_rank(ranks, resumes);
  std::set<std::size_t> kinds;
  std::vector<fs::path> written{model_};
  for (Stage& stage : stages_) {
    collectively(ranks, [&] {
      if (!kinds.insert(stage.index()).second) refuse("the {} stage is given twice", name_of(stage));
      try {
        std::visit(Prepare{ranks, model_, data, written}, stage);
      } catch (const InputError& error) {
        refuse("in the {} stage: {}", name_of(stage), error.what());
      }
    });
    OutputFolder& output = output_of(stage);
    if (output.path.empty()) output.path = beside_folder(model_, fmt::format(".{}", name_of(stage)));
    if (resumes || destination.if_exists == IfExists::kReplace) output.if_exists = IfExists::kReplace;
    on_first_rank(ranks, [&] { claim_place(stage, data); });
    written.emplace_back(output.path);
  }
}

void Stages::claim_place(Stage& stage, const Source& data) {
  const auto& [place, if_exists] = output_of(stage);
  check_outside(place, data.paths);
  if (lies_within(place, model_))
    refuse("the output of the {} stage must lie outside the model's folder", name_of(stage));
  claims_.emplace_back(place);
  if (if_exists == IfExists::kRefuse && holds_anything(place))
    refuse("{}, the output of the {} stage, is already there; --overwrite replaces it", place,
           name_of(stage));
  if (std::holds_alternative<SequenceJob>(stage)) return check_model_destination(place, if_exists);
  check_results_destination(fs::path(place) / "trial", IfExists::kReplace);
}

void Stages::check_events(const JobObserver& voice) const {
  for (const Stage& stage : stages_) {
    const auto* job = std::get_if<SequenceJob>(&stage);
    if (job == nullptr || job->data.rows || job->options.file_order) continue;
    on_first_rank(context_.communicator(), [&] {
      Source source = job->data;
      source.reading.times = true;
      const Interactions events =
          take_whole(source, {.on_step = voice.on_step, .should_stop = voice.should_stop});
      if (events.times.size() != events.entries.size())
        refuse("in the sequence stage: it needs the time of each event; pass --time-column or --file-order");
    });
  }
}

void Stages::keep(const Interactions& share) {
  for (Stage& stage : stages_) {
    auto* job = std::get_if<NmfJob>(&stage);
    if (job == nullptr) continue;
    check_not_negative(context_, share);
    job->matrices = in_memory(share);
  }
}

void Stages::run(const JobObserver& observer, TrainingResult& result) && {
  for (Stage& stage : stages_) {
    const char* name = name_of(stage);
    const Stopwatch watch;
    result.stages.emplace_back(name, run_once(std::move(stage), observer));
    voice_of(context_, observer).on_phase(name, watch.seconds());
  }
}

std::vector<StageResult> Stages::run_once(Stage stage, const JobObserver& observer) const {
  Communicator& ranks = context_.communicator();
  // The stamp has the model's manifest, the stage's options and a list of its files. It is written last.
  const fs::path output = output_of(stage).path;
  std::string text;
  bool done = false;
  on_first_rank(ranks, [&] {
    text = File::open(model_ / kManifestName).read_text() +
           job_file_text(name_of(stage), std::visit([](auto& job) { return table_of(job); }, stage)) +
           "\n# Files\n";
    clear_up_within(output);
    done = stamp_holds(output, text);
  });
  if (any_rank(ranks, done)) return {};

  const std::string stopped = fmt::format(
      "stopped in the {} stage, with the model saved; after train, --resume continues", name_of(stage));
  if (any_rank(ranks, observer.should_stop())) throw Agreed<Stopped>(stopped);
  JobObserver stoppable = observer;
  stoppable.on_step = [&] {
    observer.on_step();
    if (observer.should_stop()) throw Stopped(stopped);
  };
  on_first_rank(ranks, [&] { fs::remove(output / kStampName); });
  std::vector<StageResult> results;
  try {
    results = std::visit([&](auto& job) { return run_job(context_, std::move(job), stoppable); }, stage);
  } catch (const Agreed<Stopped>&) {
    throw Agreed<Stopped>(stopped);
  }
  on_first_rank(ranks, [&] { replace_file(output / kStampName, text + listing_of(output)); });
  return results;
}

}  // namespace halfstep
