#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "data/split.hpp"
#include "halfstep/file_jobs.hpp"
#include "io/paths.hpp"
#include "job/sources.hpp"
#include "tables/row_copies.hpp"

namespace halfstep {

namespace {

/// The flags that read the input would mislead, if they were given again for the files.
void say_how_to_read(const ReadOptions& reading, const JobObserver& observer) {
  const auto names_column = [](const std::string& flag) { return !flag.empty() && flag != "none"; };
  if (std::ranges::any_of(
          std::array{reading.user_column, reading.item_column, reading.value_column, reading.time_column},
          names_column)) {
    observer.on_note(
        "the files have their own names for the user, item, value and time, so read them without the flags "
        "that chose those");
  }
  if (!reading.preparation.half_life.empty())
    observer.on_warning("the files' values are decayed already, so read them without --half-life");
}

}  // namespace

SplitResult run_job(SplitJob job, const JobObserver& observer) {
  validate(job.options);
  if (same_place(job.train, job.test)) refuse("--train and --test are the same file");
  check_apart(job.train, job.data.paths);
  check_apart(job.test, job.data.paths);
  OutputFile train(job.train);
  OutputFile test(job.test);
  job.data.reading.times = job.options.by != SplitBy::kRandom;
  KeptRows kept;
  Interactions data = job.data.rows
                          ? take_whole(job.data, observer)
                          : read_and_keep(to_paths(job.data.paths), reading_of(job.data, observer), kept);
  if (data.preparation.weighs()) data.values = ValueKind::kCount;
  const RowCopies copies(kept, data);
  if (job.options.at.empty()) copies.order_exactly(data);
  Split parts = split(std::exchange(data, {}), job.options);
  const SplitResult result{std::ssize(parts.train.entries), std::ssize(parts.test.entries),
                           count_seen_rows(parts)};
  copies.write(std::move(parts.test), test.file());
  copies.write(std::move(parts.train), train.file());
  OutputFile::commit_together({&train, &test});
  observer.on_note(fmt::format("wrote {} rows to {} and {} to {}", result.train_rows, job.train,
                               result.test_rows, job.test));
  say_how_to_read(job.data.reading, observer);
  std::ranges::for_each(warnings_of_seen_rows(result.seen_rows, result.test_rows), observer.on_warning);
  return result;
}

}  // namespace halfstep
