#pragma once

#include "comm/communicator.hpp"
#include "tables/sink.hpp"

namespace halfstep {

/// Reads a share of the row groups.
void read_parquet(Sink& sink, const Share& share);

/// Reads a share of the bytes. Returns false, having read nothing, if the file cannot be cut into shares.
bool read_text(Sink& sink, const Share& share);
/// Rank 0 reads the file, and deals its blocks to all ranks as it goes. Every rank calls it.
void deal_text(Communicator& ranks, Sink& sink);

}  // namespace halfstep
