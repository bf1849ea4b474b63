#pragma once

#include <functional>
#include <vector>

#include "comm/communicator.hpp"
#include "tables/sink.hpp"

namespace halfstep {

/// Reading that one thread can do, beside any other.
using ReadTask = std::function<void()>;

/// Reads the file's footer, and returns a task for each row group of the share. They keep no file open.
std::vector<ReadTask> parquet_tasks(Sink& sink, const Share& share);
/// The same for Arrow's file or stream format. The tasks work together on the share.
std::vector<ReadTask> ipc_tasks(Sink& sink, const Share& share, bool is_stream);
/// Reads a share of the entries of a SciPy matrix.
void read_sparse_npz(Sink& sink, const Share& share);

/// Reads a share of the bytes. Returns false, having read nothing, if the file cannot be cut into shares.
bool read_text(Sink& sink, const Share& share);
/// Rank 0 reads the file, and deals its blocks to all ranks as it goes. Every rank calls it.
void deal_text(Communicator& ranks, Sink& sink);

}  // namespace halfstep
