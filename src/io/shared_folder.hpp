#pragma once

#include <filesystem>

#include "comm/communicator.hpp"

namespace halfstep {

/// Whether what any rank writes in `folder` reaches rank 0, which must be able to write there. Every rank
/// calls it.
bool every_rank_can_write(Communicator& ranks, const std::filesystem::path& folder);

}  // namespace halfstep
