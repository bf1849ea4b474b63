#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "halfstep/context.hpp"

namespace halfstep {

struct ClusterCheck {
  /// For each rank: its host, and its device or why it has no GPU.
  std::vector<std::string> ranks;
  /// Bytes a second that the slowest rank received from the others, between the devices. None for one rank.
  std::optional<double> all_gather;
  std::optional<double> all_to_all;
  /// Whether what any rank writes in the folder reaches rank 0.
  bool shares_folder = false;
};

/// Tries what a job needs of its ranks, in a few seconds: it trains a small model, exchanges known bytes and
/// writes in `folder`, where it leaves nothing. Every rank calls it, and all throw Error if a result is
/// wrong.
ClusterCheck check_cluster(Context& context, const std::filesystem::path& folder);

}  // namespace halfstep
