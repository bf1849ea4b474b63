#include <fmt/format.h>

#include "comm/collectives.hpp"
#include "data/time_units.hpp"
#include "halfstep/ranks.hpp"
#include "job/job_run.hpp"
#include "job/search.hpp"

namespace halfstep {

TrainingResult run_job(Context& context, TuningJob job, const JobObserver& observer) {
  job.data.reading.times = !job.search.validation_last.empty();
  TrainingJob training{.data = std::move(job.data),
                       .destination = job.destination,
                       .options = job.options,
                       .validation = std::move(job.validation),
                       .k = job.search.k,
                       .stages = std::move(job.stages),
                       .seconds_before = job.seconds_before,
                       .gate = job.gate,
                       .log = job.log,
                       .keep_seen = job.search.keep_seen};
  return JobRun::of(context, training, observer, [&](JobRun& run) {
    agree_on_job(context.communicator(), "tune", table_of(job.search));
    collectively(context.communicator(), [&] {
      check_ranges_of(job.search);
      if (!job.search.validation_last.empty()) to_span(job.search.validation_last, "--validation-last");
    });
    JobGuidance guidance(Guidance{.k = job.search.k, .keep_seen = job.search.keep_seen});
    Interactions data = run.read(guidance.validation);

    int trials = 0;
    const auto on_trial = [&](const Trial& trial) {
      run.voice.on_step();
      run.voice.on_trial(trial, ++trials);
    };
    const Tuning& tuning = run.result.tuning.emplace(
        search(context, data, guidance.validation, job.options, job.search, on_trial, run.voice.on_step,
               {.on_note = run.voice.on_note, .should_stop = run.voice.should_stop}));
    run.end_phase("search");
    run.voice.on_tuning(tuning);
    const Trial& best = tuning.trials[tuning.best];
    if (best.metrics.merit() < tuning.baseline.merit()) run.warn("every trial loses to the baseline");

    training.options = best.options;
    try {
      run.fit(std::move(data), std::move(guidance));
    } catch (const Agreed<Stopped>& stop) {
      throw Agreed<Stopped>(fmt::format(
          "{} it, as an option of `halfstep train` with the same --output and that folder's {} as --config",
          stop.what(), kJobName));
    }
    run.voice.on_note("wrote the winning options to " + (job.destination.folder / kJobName).string());
  });
}

}  // namespace halfstep
