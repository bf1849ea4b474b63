#pragma once

#include <deque>
#include <filesystem>

#include "comm/communicator.hpp"
#include "tables/sink.hpp"

namespace halfstep {

/// Says what was found, and refuses what is wrong with the files together, which `path` stands for.
/// Returns the kind of their values. Every rank calls it.
ValueKind report_reading(Communicator& ranks, const std::deque<Sink>& files,
                         const std::filesystem::path& path, const ReadOptions& options);

}  // namespace halfstep
