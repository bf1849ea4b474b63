#include "halfstep/ranks.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <thread>

#include "comm/collectives.hpp"

namespace halfstep {

int rank_in(const Communicator& ranks) { return ranks.rank(); }

void agree_on_errors(Communicator& ranks, const std::function<void()>& step) { collectively(ranks, step); }

void end_failed_job(Communicator* ranks, const std::exception& error, int status,
                    const std::function<void(const std::string&)>& say) {
  const char* message =
      dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of host memory" : error.what();
  if (ranks == nullptr || ranks->size() == 1 || dynamic_cast<const OnEveryRank*>(&error) != nullptr) {
    if (ranks == nullptr || ranks->rank() == 0) say(message);
    return;
  }
  // If several ranks have met the error, the lowest speaks first and its abort silences the rest.
  std::this_thread::sleep_for(std::chrono::duration<double>(1.5 * std::log2(1.0 + ranks->rank())));
  say(fmt::format("rank {}: {}", ranks->rank(), message));
  ranks->abort(status);
}

}  // namespace halfstep
