#include <fmt/format.h>

#include "halfstep/export.hpp"
#include "halfstep/file_jobs.hpp"
#include "io/paths.hpp"

namespace halfstep {

ExportResult run_job(const ExportJob& job, const JobObserver& observer) {
  check_apart(job.output, {job.model});
  const Model model = load_model(job.model);
  job.format == ExportFormat::kImplicit ? export_implicit(model, job.output)
                                        : export_parquet(model, job.output);
  const ExportResult result{model.users.ids.size(), model.items.ids.size()};
  observer.on_note(fmt::format("wrote {} users and {} items to {}", result.users, result.items, job.output));
  return result;
}

}  // namespace halfstep
