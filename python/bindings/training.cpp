// Training in memory, and whole jobs. Each takes its `data` over, which leaves that empty.

#include "keywords.hpp"

namespace halfstep::python {
namespace {

void report(nb::handle callback, const Iteration& iteration) {
  const nb::gil_scoped_acquire held;
  callback(format_history({iteration}));
}

Guidance make_guidance(const Interactions* validation, int k, int patience, const Model* warm_start,
                       const Model* align_to, bool keep_seen) {
  return {validation != nullptr ? std::optional(*validation) : std::nullopt,
          k,
          patience,
          warm_start,
          align_to,
          keep_seen};
}

Model fit(SharedContext& shared, Interactions& data, nb::handle flags, Guidance& guidance,
          nb::handle callback) {
  const auto options = options_from<TrainOptions>(flags);
  const TrainObserver observer{
      .on_warning = warn,
      .on_iteration =
          [&](const Iteration& iteration) {
            check_signals();
            report(callback, iteration);
          },
      .on_phase = [](const std::string& /*phase*/, double /*seconds*/) { check_signals(); }};
  return shared.run([&](Context& context) {
    return train(context, std::move(data), options, observer, std::move(guidance));
  });
}

/// From each stage's name and keywords.
std::vector<Stage> stages_of(const nb::dict& given) {
  std::vector<Stage> stages;
  for (const auto [name, keywords] : given) {
    Stage& stage = stages.emplace_back(stage_named(to_bytes(nb::str(name))));
    read_keywords(nb::cast<nb::dict>(keywords), std::visit([](auto& job) { return table_of(job); }, stage),
                  fmt::format("the {} stage", name_of(stage)));
  }
  return stages;
}

template <class Job>
Job job_of(Interactions& data, nb::handle flags, const nb::dict& stages) {
  Job job{.data = in_memory(std::move(data)),
          .options = options_from<TrainOptions>(flags),
          .stages = stages_of(stages)};
  read_attributes(flags, table_of(job.data.reading));  // for job.toml
  return job;
}

/// Returns the result as JSON. The callback hears the iterations of training, and not those of its stages.
template <class Job>
std::string run(SharedContext& shared, Job job, nb::handle callback) {
  // Within a stage, the library turns any exception into its own. Python's must come out as they went in.
  std::exception_ptr raised;
  const auto guarded = [&](auto call) {
    return [&raised, call](const auto&... arguments) {
      try {
        call(arguments...);
      } catch (const nb::python_error&) {
        raised = std::current_exception();
        throw;
      }
    };
  };
  bool training = false;
  const JobObserver observer{.on_warning = guarded(warn),
                             .on_iteration =
                                 [&](const Iteration& iteration, int /*most*/) {
                                   if (training) report(callback, iteration);
                                 },
                             .on_step = guarded(check_signals),
                             .on_unsaved_work = [&](bool unsaved) { training = unsaved; }};
  try {
    return shared.run(
        [&](Context& context) { return format_result(run_job(context, std::move(job), observer)); });
  } catch (const Error&) {
    if (raised) std::rethrow_exception(raised);
    throw;
  }
}

std::string run_training(SharedContext& shared, Interactions& data, nb::handle flags, Guidance& guidance,
                         const nb::dict& stages, const nb::dict& keywords, nb::handle callback) {
  auto job = job_of<TrainingJob>(data, flags, stages);
  read_keywords(keywords, call_keywords(job), "fit()");
  job.validation.rows = std::move(guidance.validation);
  job.k = guidance.k;
  job.patience = guidance.patience;
  job.keep_seen = guidance.keep_seen;
  job.warm_start.model = guidance.warm_start;
  job.align_to.model = guidance.align_to;
  return run(shared, std::move(job), callback);
}

std::string run_tuning(SharedContext& shared, Interactions& data, nb::handle flags, Guidance& guidance,
                       const nb::dict& stages, const nb::dict& keywords, nb::handle callback) {
  auto job = job_of<TuningJob>(data, flags, stages);
  read_keywords(keywords, call_keywords(job, table_of(job.search)), "tune()");
  job.validation.rows = std::move(guidance.validation);
  return run(shared, std::move(job), callback);
}

}  // namespace

void bind_training(nb::module_& module) {
  const auto given = nb::arg();
  const auto or_none = nb::arg().none();
  const nb::class_<Guidance> opaque(module, "Guidance");
  // It points to the two older models.
  module.def("guidance", make_guidance, or_none, given, given, or_none, or_none, given,
             nb::keep_alive<0, 4>(), nb::keep_alive<0, 5>());
  module.def("fit", fit);
  module.def("run_training", run_training);
  module.def("run_tuning", run_tuning);
}

}  // namespace halfstep::python
