#include "base/fail.hpp"
#include "base/stopwatch.hpp"
#include "halfstep/matrix_files.hpp"
#include "job/tasks.hpp"
#include "model/results.hpp"

namespace halfstep {
namespace {

template <class T>
PolarFigures decompose(Context& context, const PolarJob& job, const Task& task, const JobObserver& voice) {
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
    const bool precise = job.dtype == Dtype::kAuto ? inspect_matrix(task.input).value_or(MatrixFile()).precise
                                                   : job.dtype == Dtype::kFloat64;
    return precise ? decompose<double>(context, job, task, voice)
                   : decompose<float>(context, job, task, voice);
  };
  return deal(context, tasks_for(job.matrices, job.output.path), job.output.if_exists, observer, work);
}

}  // namespace halfstep
