#include "base/fail.hpp"
#include "halfstep/file_jobs.hpp"
#include "io/paths.hpp"
#include "job/sources.hpp"
#include "tables/table_writer.hpp"

namespace halfstep {

SplitResult run_job(SplitJob job, const JobObserver& observer) {
  if (same_place(job.train, job.test)) refuse("--train and --test are the same file");
  check_apart(job.train, job.data.paths);
  check_apart(job.test, job.data.paths);
  OutputFile train(job.train);
  OutputFile test(job.test);
  job.data.reading.times = job.data.reading.time_column != "none";
  const Split parts = split(take_whole(job.data, observer), job.options);
  write_table(parts.test, test.file());
  write_table(parts.train, train.file());
  OutputFile::commit_together({&train, &test});
  const SplitResult result{std::ssize(parts.train.entries), std::ssize(parts.test.entries)};
  observer.on_note(fmt::format("wrote {} rows to {} and {} to {}", result.train_rows, job.train,
                               result.test_rows, job.test));
  return result;
}

}  // namespace halfstep
