#include <fmt/format.h>

#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "halfstep/query_jobs.hpp"
#include "io/claim.hpp"
#include "job/origins.hpp"
#include "job/sources.hpp"
#include "model/provenance.hpp"

namespace halfstep {

ExtensionResult run_job(Context& context, ExtensionJob job, const JobObserver& observer) {
  const ThreadScope threads(context.threads());
  ExtensionResult result;
  on_first_rank(context.communicator(), [&] {
    const Claim claim(job.output.path);
    check_model_destination(job.output.path, job.output.if_exists);
    const Model model = load_model(job.model);
    Provenance provenance = begin_provenance(context);
    add_model(provenance, "model", job.model, &model);
    provenance.job = job_file_text("extend", table_of(job));
    job.data.reading = reading_for_history(job.data.reading, model);
    Interactions data = take_with_features(job.data, observer);
    add_files(provenance, data.catalogues);
    Extension extension = extend(context, model, std::move(data));
    std::ranges::for_each(extension.warnings, observer.on_warning);
    add_files(provenance, "data", job.data);
    Model& extended = extension.model;
    extended.provenance = std::move(provenance);
    save_model(extended, job.output.path, job.output.if_exists);
    result = {extended.users.ids.size(), extended.items.ids.size(), extension.new_users, extension.new_items};
    observer.on_note(fmt::format("saved {}, with {} new users and {} new items", job.output.path,
                                 result.new_users, result.new_items));
  });
  return gather_values(context.communicator(), result)[0];
}

}  // namespace halfstep
