#pragma once

#include <string>
#include <vector>

#include "halfstep/training_job.hpp"

namespace halfstep {

/// Element i counts the rows of 2^i to 2^(i + 1) - 1 entries. There is one for every bit of an Index.
std::vector<Offset> count_by_octave(std::span<const Offset> lengths);

/// What report.html tells of a run, beside what its result holds.
struct Report {
  std::string title;
  std::string data;
  std::string device;
  int k = 10;
  std::vector<std::string> warnings;
  std::vector<Offset> user_lengths;
  std::vector<Offset> item_lengths;

  /// One page without scripts, which loads nothing.
  [[nodiscard]] std::string html(const TrainingResult& result) const;
};

}  // namespace halfstep
