#pragma once

#include <string>
#include <vector>

#include "halfstep/tune.hpp"

namespace halfstep::cli {

/// Element i counts the rows of 2^i to 2^(i + 1) - 1 entries.
std::vector<Offset> count_by_octave(std::span<const Offset> lengths);

/// What report.html tells of a run, beside what its model holds.
struct Report {
  std::string title;
  std::string data;
  std::string device;
  int k = 10;
  std::vector<std::string> warnings;
  std::vector<Offset> user_lengths;
  std::vector<Offset> item_lengths;
  /// With their seconds.
  std::vector<std::pair<std::string, double>> phases;
  std::optional<Tuning> tuning;

  /// One page without scripts, which loads nothing.
  [[nodiscard]] std::string html(const Model& model) const;
};

}  // namespace halfstep::cli
