#include <fmt/format.h>

#include "halfstep/export.hpp"
#include "halfstep/file_jobs.hpp"
#include "io/paths.hpp"

namespace halfstep {

void export_model(const Model& model, ExportFormat format, const std::filesystem::path& output) {
  switch (format) {
    case ExportFormat::kImplicit: return export_implicit(model, output);
    case ExportFormat::kParquet: return export_parquet(model, output);
    case ExportFormat::kSpark: return export_spark(model, output);
  }
}

ExportResult run_job(const ExportJob& job, const JobObserver& observer) {
  check_apart(job.output, {job.model});
  const Model model = load_model(job.model);
  export_model(model, job.format, job.output);
  const ExportResult result{model.users.ids.size(), model.items.ids.size()};
  observer.on_note(fmt::format("wrote {} users and {} items to {}", result.users, result.items, job.output));
  return result;
}

}  // namespace halfstep
