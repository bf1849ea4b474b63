#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "data/cells.hpp"
#include "data/renumber.hpp"
#include "halfstep/matrix_files.hpp"
#include "io/claim.hpp"
#include "job/matrix_room.hpp"
#include "job/origins.hpp"
#include "job/sources.hpp"
#include "job/tasks.hpp"
#include "model/json_fields.hpp"
#include "model/provenance.hpp"
#include "model/results.hpp"
#include "nmf/nmf_memory.hpp"

namespace halfstep {
namespace {

std::string history_text(const std::vector<NmfIteration>& history) {
  std::string text;
  for (const NmfIteration& step : history) {
    const json::Json line{{"iteration", step.iteration}, {"seconds", step.seconds},
                          {"loss", step.objective},      {"objective_change", step.objective_change},
                          {"w_change", step.w_change},   {"h_change", step.h_change}};
    text += line.dump() + '\n';
  }
  return text;
}

/// Gives a Matrix Market file's empty rows and columns their ids too,
/// so that W and H have the shape that it states.
void fill_in_ids(Interactions& data, const MatrixFile& file) {
  const auto from_one = [](Offset count) {
    return Ids::numbered(static_cast<Index>(count + 1)).slice(1, static_cast<Index>(count + 1));
  };
  renumber(data, Ids::united(from_one(file.rows), data.users),
           Ids::united(from_one(file.columns), data.items));
}

/// One task, on this rank alone.
struct Factoring {
  Context& context;
  const NmfJob& job;
  const Task& task;
  const JobObserver& voice;
  Provenance provenance = begin_provenance(context);

  [[nodiscard]] NmfFigures of_file() {
    const std::optional<MatrixFile> file = inspect_matrix(task.input);
    if (file && !file->sparse) {
      const bool precise = job.dtype == Dtype::kAuto ? file->precise : job.dtype == Dtype::kFloat64;
      return precise ? of_dense<double>(*file) : of_dense<float>(*file);
    }
    if (file) check_sparse_header(*file);
    Source source = job.matrices;
    source.paths = {task.input};
    Interactions data = take_whole(source, voice);
    add_files(provenance, "matrix", source);
    NmfJob again = job;
    again.matrices.paths = source.paths;
    provenance.job = job_file_text("nmf", table_of(again));
    if (file) fill_in_ids(data, *file);
    const std::string_view id = data.users[data.users.size() - 1];
    if (source.reading.user_column.empty() && id.find('.') != std::string_view::npos && to_number(id)) {
      refuse(
          "{} was read as ratings, and the user {} looks like a cell of a matrix. Save a dense matrix "
          "as .npy, or pass --user-column 1",
          task.input, shown(id));
    }
    return of_ratings(std::move(data));
  }

  template <class T>
  [[nodiscard]] NmfFigures of_dense(const MatrixFile& file) const {
    // Any cell may turn out to be absent, which makes X sparse.
    const std::optional<Offset> entries =
        job.options.absent == Absent::kMissing ? std::optional<Offset>(0) : std::nullopt;
    check_matrix_room(context, task.input, file, sizeof(T),
                      [&] { check_nmf_room<T>(context, {file.rows, file.columns, entries}, job.options); });
    return factor<T>(read_matrix<T>(task.input));
  }

  /// Entries may repeat, so they count only once they are merged.
  void check_sparse_header(const MatrixFile& file) const try {
    if (std::max(file.rows, file.columns) > (Offset{1} << 28))
      refuse("a Matrix Market file may have at most 2^28 rows and columns for NMF");
    const auto check = job.dtype == Dtype::kFloat64 ? check_nmf_room<double> : check_nmf_room<float>;
    check(context, {file.rows, file.columns, 0}, job.options, Named::kYes);
  } catch (const InputError& error) {
    refuse("{}: {}", task.input, error.what());
  }

  [[nodiscard]] NmfFigures of_ratings(Interactions data) const {
    return job.dtype == Dtype::kFloat64 ? factor<double>(std::move(data)) : factor<float>(std::move(data));
  }

  template <class T, class Input>
  [[nodiscard]] NmfFigures factor(Input&& input) const {
    NmfSetup<T> setup{.on_iteration = [&](const NmfIteration& step) {
      voice.on_step();
      voice.on_iteration({step.iteration, step.seconds, step.objective}, job.options.iterations);
    }};
    if (!job.start_w.empty()) setup.w = read_matrix<T>(job.start_w);
    if (!job.start_h.empty()) setup.h = read_matrix<T>(job.start_h);
    try {
      return save(nmf(context, std::forward<Input>(input), job.options, setup));
    } catch (const InputError& error) {
      refuse("{}: {}", task.input, error.what());
    }
  }

  template <class T>
  [[nodiscard]] NmfFigures save(NmfModel<T> result) const {
    result.model.provenance = provenance;
    return save(result.factors, &result.model);
  }

  template <class T>
  [[nodiscard]] NmfFigures save(const Nmf<T>& result, const Model* model = nullptr) const {
    std::ranges::for_each(result.warnings, voice.on_warning);
    save_results({{"W.npy", npy_file(result.w)},
                  {"H.npy", npy_file(result.h)},
                  {"history.jsonl", {history_text(result.history), {}}}},
                 model, task.output, job.output.if_exists);
    std::vector<Iteration> times;
    times.reserve(result.history.size());
    for (const NmfIteration& step : result.history) times.push_back({.seconds = step.seconds});
    return {.rows = result.w.rows,
            .columns = result.h.columns,
            .factors = job.options.factors,
            .iterations = static_cast<int>(result.history.size()),
            .objective = result.objective,
            .stopped_by = result.stop,
            .seconds_per_iteration = median_seconds(times)};
  }
};

/// The results of an earlier run, which may have had more ranks. Throws InputError unless they may go.
std::vector<std::filesystem::path> earlier_results(const OutputFolder& output) {
  std::vector<std::filesystem::path> found;
  if (!std::filesystem::exists(output.path)) return found;
  for (const auto& entry : std::filesystem::directory_iterator(output.path)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("rank-") && name.find_first_not_of("0123456789", 5) == std::string::npos)
      found.push_back(entry);
  }
  for (const auto& path : found) check_results_destination(path, output.if_exists);
  return found;
}

std::vector<StageResult> factor_runs_of_users(Context& context, NmfJob& job, const JobObserver& observer) {
  Communicator& ranks = context.communicator();
  Interactions own = run_of_users(ranks, take_whole(job.matrices, observer));
  std::vector<std::filesystem::path> earlier;
  on_first_rank(ranks, [&] { earlier = earlier_results(job.output); });
  std::vector<Task> tasks(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    tasks[rank] = {fmt::format("the users of rank {}", rank),
                   std::filesystem::path(job.output.path) / fmt::format("rank-{}", rank)};
  }
  std::vector<StageResult> results =
      deal(context, tasks, job.output.if_exists, observer,
           [&](const Task& task, const JobObserver& voice) -> std::optional<StageFigures> {
             if (own.entries.empty()) return std::nullopt;
             return Factoring{context, job, task, voice}.of_ratings(std::move(own));
           });
  on_first_rank(ranks, [&] {
    for (const auto& path : earlier) {
      if (std::ranges::count(results, path.string(), &StageResult::output) == 0) discard(path);
    }
  });
  return results;
}

}  // namespace

std::vector<StageResult> run_job(Context& context, NmfJob job, const JobObserver& observer) {
  collectively(context.communicator(), [&] { validate(job.options); });
  if (job.matrices.rows) return factor_runs_of_users(context, job, observer);
  return deal(context, tasks_for(job.matrices.paths, job.output.path), job.output.if_exists, observer,
              [&](const Task& task, const JobObserver& voice) {
                return Factoring{context, job, task, voice}.of_file();
              });
}

}  // namespace halfstep
