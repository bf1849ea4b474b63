#include "base/fail.hpp"
#include "base/stopwatch.hpp"
#include "context/memory_room.hpp"
#include "job/matrix_room.hpp"
#include "job/tasks.hpp"
#include "model/results.hpp"

namespace halfstep {
namespace {

template <class T>
void check_polar_room(Context& context, const PolarJob& job, const MatrixFile& file) {
  const auto columns = static_cast<double>(file.columns);
  const double a = static_cast<double>(file.rows) * columns * sizeof(T);
  const double results = a + (job.with_h ? columns * columns * sizeof(T) : 0);
  const auto workspace = static_cast<double>(polar_workspace_bytes<T>(file.rows, file.columns));
  // The CPU inverts in float64, and has the matrix, its LU factors and its inverse at once.
  const bool inverts = context.device() == Device::kCpu && file.rows == file.columns &&
                       job.options.method != PolarMethod::kNewtonSchulz;
  const double inverting = inverts ? 3 * columns * columns * sizeof(double) : 0;
  check_room(context, fmt::format("the polar decomposition of {} x {}", file.rows, file.columns),
             {{a + results + workspace, inverting}, {a + results, results}});
}

/// `file` is the input's header, if it has one.
template <class T>
PolarFigures decompose(Context& context, const PolarJob& job, const Task& task,
                       const std::optional<MatrixFile>& file, const JobObserver& voice) {
  if (file)
    check_matrix_room(context, task.input, *file, sizeof(T),
                      [&] { check_polar_room<T>(context, job, *file); });
  const Matrix<T> a(context, read_matrix<T>(task.input));
  const Matrix<T> q(context, a.rows, a.columns);
  const Matrix<T> h(context, job.with_h ? a.columns : 0, a.columns);
  PolarOptions options = job.options;
  options.on_iteration = [&] {
    voice.on_step();
    job.options.on_iteration();
  };
  PolarFigures figures{a.rows, a.columns};
  const Stopwatch watch;
  try {
    figures.report = polar<T>(context, a, q, h, options);
  } catch (const InputError& error) {
    refuse("{}: {}", task.input, error.what());
  }
  figures.seconds = watch.seconds();

  const HostMatrix<T> host_q = download(context, q);
  const HostMatrix<T> host_h = download(context, h);
  ResultFiles files{{"Q.npy", npy_file(host_q)}};
  if (job.with_h) files["H.npy"] = npy_file(host_h);
  save_results(files, nullptr, task.output, job.output.if_exists);
  return figures;
}

}  // namespace

std::vector<StageResult> run_job(Context& context, const PolarJob& job, const JobObserver& observer) {
  const auto work = [&](const Task& task, const JobObserver& voice) {
    const std::optional<MatrixFile> file = inspect_matrix(task.input);
    const bool precise = job.dtype == Dtype::kAuto ? file && file->precise : job.dtype == Dtype::kFloat64;
    return precise ? decompose<double>(context, job, task, file, voice)
                   : decompose<float>(context, job, task, file, voice);
  };
  return deal(context, tasks_for(job.matrices, job.output.path), job.output.if_exists, observer, work);
}

}  // namespace halfstep
