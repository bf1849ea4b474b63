#pragma once

#include <deque>

#include "comm/communicator.hpp"
#include "tables/sink.hpp"

namespace halfstep {

/// No more rows than the files hold, without reading them: Parquet's own count, and for text a low estimate
/// from samples. What is compressed, piped or unreadable counts as none. Every rank calls it.
Offset least_rows(Communicator& ranks, const std::deque<Sink>& files);

}  // namespace halfstep
