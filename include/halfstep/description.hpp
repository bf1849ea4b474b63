#pragma once

// What `halfstep info DATA` does.

#include "halfstep/observer.hpp"
#include "halfstep/source.hpp"

namespace halfstep {

struct DescriptionJob {
  Source data;
};

/// The users or the items, with the numbers of their entries.
struct SideDescription {
  Index count = 0;
  /// A few ids, from first to last.
  std::vector<std::string> samples;
  Offset shortest = 0;
  Offset median = 0;
  Offset longest = 0;
};

/// Some data as training would take it, on default options.
struct Description {
  Offset files = 0;
  /// How the files were read and prepared, and why the feedback is what it is.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  Offset rows = 0;
  DroppedRows dropped;
  SideDescription users;
  SideDescription items;
  DataSummary data;
  Feedback feedback = Feedback::kImplicit;
  /// The least and the most, if there are values.
  std::optional<std::pair<float, float>> values;
  /// The first and the last, if times were read.
  std::optional<std::pair<std::string, std::string>> times;
};

/// For one process to call. Notes and warnings go into the result, and not to the observer.
Description run_job(DescriptionJob job, const JobObserver& observer = {});

}  // namespace halfstep
