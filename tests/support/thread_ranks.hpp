#pragma once

// Jobs whose ranks are threads of this process.

#include <functional>
#include <memory>

#include "comm/communicator.hpp"

namespace halfstep::test {

/// Runs body(communicator) on `count` threads, and rethrows the error that came first.
/// The transport refuses a message that is longer than `piece_bytes`, or not of the length that is expected.
/// It moves nothing before finish(), as a real one may not.
void on_ranks(int count, const std::function<void(const std::shared_ptr<Communicator>&)>& body,
              std::size_t piece_bytes = std::size_t{1} << 20);

}  // namespace halfstep::test
