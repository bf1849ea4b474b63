// Training in memory, and whole jobs. Each takes its `data` over, which leaves that empty.

#include "keywords.hpp"

namespace halfstep::python {
namespace {

void report(nb::handle callback, const Iteration& iteration) {
  call_python([&] { callback(format_history({iteration})); });
}

Guidance make_guidance(const Interactions* validation, nb::handle k, nb::handle patience,
                       const Model* warm_start, const Model* align_to, nb::handle keep_seen) {
  return {validation != nullptr ? std::optional(*validation) : std::nullopt,
          argument_of<int>("k", k),
          argument_of<int>("patience", patience),
          warm_start,
          align_to,
          argument_of<bool>("keep-seen", keep_seen)};
}

Model fit(Contexts& contexts, Interactions& data, nb::handle flags, Guidance& guidance, nb::handle callback) {
  const auto options = options_from<TrainOptions>(flags);
  const TrainObserver observer{
      .on_warning = warn,
      .on_iteration =
          [&](const Iteration& iteration) {
            check_signals();
            report(callback, iteration);
          },
      .on_phase = [](const std::string& /*phase*/, double /*seconds*/) { check_signals(); }};
  return contexts.run([&](Context& context) {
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
Job job_of(nb::handle data, nb::handle flags, const nb::dict& stages) {
  Job job{
      .data = take_source(data), .options = options_from<TrainOptions>(flags), .stages = stages_of(stages)};
  read_attributes(flags, table_of(job.data.reading));  // for job.toml
  return job;
}

/// Returns the result as JSON. The callback hears the iterations of training, and not those of its stages.
template <class Job>
std::string run(Contexts& contexts, Job job, nb::handle callback) {
  bool training = false;
  const JobObserver observer{.on_warning = warn,
                             .on_iteration =
                                 [&](const Iteration& iteration, int /*most*/) {
                                   if (training) report(callback, iteration);
                                 },
                             .on_step = check_signals,
                             .on_unsaved_work = [&](bool unsaved) { training = unsaved; },
                             .should_stop = never_but_for_signals};
  return contexts.run(
      [&](Context& context) { return format_result(run_job(context, std::move(job), observer)); });
}

std::string run_training(Contexts& contexts, nb::handle data, nb::handle flags, Guidance& guidance,
                         const nb::dict& stages, const nb::dict& keywords, nb::handle callback) {
  auto job = job_of<TrainingJob>(data, flags, stages);
  read_keywords(keywords, call_keywords(job), "fit()");
  job.validation.rows = std::move(guidance.validation);
  job.k = guidance.k;
  job.patience = guidance.patience;
  job.keep_seen = guidance.keep_seen;
  job.warm_start.model = guidance.warm_start;
  job.align_to.model = guidance.align_to;
  return run(contexts, std::move(job), callback);
}

std::string run_tuning(Contexts& contexts, nb::handle data, nb::handle flags, Guidance& guidance,
                       const nb::dict& stages, const nb::dict& keywords, nb::handle callback) {
  auto job = job_of<TuningJob>(data, flags, stages);
  read_keywords(keywords, call_keywords(job, table_of(job.search)), "tune()");
  job.validation.rows = std::move(guidance.validation);
  return run(contexts, std::move(job), callback);
}

}  // namespace

void bind_training(nb::module_& module) {
  const auto or_none = nb::arg().none();
  const nb::class_<Guidance> opaque(module, "Guidance");
  // It points to the two older models.
  module.def("guidance", make_guidance, or_none, or_none, or_none, or_none, or_none, or_none,
             nb::keep_alive<0, 4>(), nb::keep_alive<0, 5>());
  module.def("fit", fit);
  module.def("run_training", run_training);
  module.def("run_tuning", run_tuning);
}

}  // namespace halfstep::python
