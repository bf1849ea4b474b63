#pragma once

// All that needs Arrow lies in the module halfstep._files, which hands halfstep._core this table.

#include "halfstep/file_jobs.hpp"

namespace halfstep::python {

struct FileCalls {
  Source (*in_files)(std::vector<std::string>, ReadOptions);
  SplitResult (*split)(SplitJob, const JobObserver&);
  void (*export_model)(const Model&, ExportFormat, const std::filesystem::path&);
  /// Runs `work` under an Interruption of that module's own copy of the library.
  void (*checking)(void (*check)(), const std::function<void()>& work);
};

}  // namespace halfstep::python
