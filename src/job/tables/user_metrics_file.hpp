#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "job/tables/row_writer.hpp"

namespace halfstep {

/// The file of `evaluate --per-user`. Every rank makes every call.
class UserMetricsFile {
 public:
  /// Claims the file, and throws as a RowWriter does.
  UserMetricsFile(Communicator& ranks, const RowOutput& output, std::span<const int> all_k,
                  const std::vector<std::string>& inputs);

  /// Each rank gives its run of the users, and rank 0 holds one other's at a time. Call it once.
  void write(UserMetrics own);

 private:
  Communicator& ranks_;
  std::size_t metrics_;
  std::optional<RowWriter> writer_;
};

}  // namespace halfstep
