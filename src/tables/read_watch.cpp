#include "tables/read_watch.hpp"

#include <future>

#include "base/parallel.hpp"
#include "comm/collectives.hpp"

namespace halfstep {
namespace {

constexpr std::chrono::milliseconds kPeriod(200);
constexpr const char* kStopped = "stopped while reading the data";

}  // namespace

ReadWatch::ReadWatch(Communicator& ranks, const ReadOptions& options, Offset total)
    : ranks_(ranks), options_(options), own_(total / ranks.size()) {
  collectively(ranks_, [&] { meter_.emplace(total > 0 ? options.on_progress : nullptr, own_, total); });
}

void ReadWatch::run(const std::function<void()>& step) {
  std::future<void> work = std::async(std::launch::async, [&, threads = omp_get_max_threads()] {
    const ThreadScope scope(threads);
    step();
  });
  try {
    while (any_rank(ranks_, work.wait_for(kPeriod) != std::future_status::ready)) report();
    report();
  } catch (...) {
    abandoned_ = true;  // the future waits for the step as it is destroyed
    throw;
  }
  collectively(ranks_, [&] { work.get(); });
}

void ReadWatch::report() {
  collectively(ranks_, [&] {
    // Only finish() may say that all is done.
    const Offset done = std::min<Offset>(done_, own_ - 1);
    if (done > reported_) meter_.value().advance(done - std::exchange(reported_, done));
    if (options_.should_stop()) throw Stopped(kStopped);
  });
}

void ReadWatch::finish() {
  collectively(ranks_, [&] { meter_.value().finish(); });
}

void ReadWatch::advance(Offset bytes) {
  check();
  done_ += bytes;
}

void ReadWatch::check() const {
  if (abandoned_) throw Stopped(kStopped);
}

}  // namespace halfstep
